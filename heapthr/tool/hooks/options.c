/* The core reads its own options first, and offers us the rest.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "tool/hooks/options.h"

#include "engine/control/options.h"
#include "engine/frames/patterns.h"
#include "tool/compat.h"

#include "pub_tool_clientstate.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_options.h"
#include "pub_tool_tooliface.h"

static void print_plainly(const char* text)
{
   VG_(printf)("%s", text);
}

static void print_usage(void)
{
   ht_options_print_help(print_plainly);
   print_plainly(
      "    heapthr's defaults for core options: --num-callers=64 --read-inline-info=yes\n"
      "                                    --keep-debuginfo=yes --fair-sched=try\n");
}

static void print_debug_usage(void)
{
   ht_options_print_debug_help(print_plainly);
}

static const HChar** word_at(Word i)
{
   return VG_(indexXA)(VG_(args_for_valgrind), i);
}

/* The core refuses --gen-suppressions and --xml unless it keeps the tool's errors itself. So until
 * the options are settled, each is given the prefix of another tool, which makes the core skip it.
 */
#define FOR_THE_ENGINE "--heapthr-engine:"

static void hide_from_core(void)
{
   for (Word i = 0; i < VG_(sizeXA)(VG_(args_for_valgrind)); i++)
      if (ht_starts_with(*word_at(i), "--gen-suppressions=") ||
          ht_starts_with(*word_at(i), "--xml="))
         *word_at(i) = ht_format(FOR_THE_ENGINE "%s", *word_at(i) + 2);
}

/* The words include those of .valgrindrc and VALGRIND_OPTS. */
static void read_options_of_core(void)
{
   static const HChar for_the_tool[] = "--heapthr:";
   for (Word i = 0; i < VG_(sizeXA)(VG_(args_for_valgrind)); i++) {
      if (ht_starts_with(*word_at(i), FOR_THE_ENGINE))
         *word_at(i) = ht_format("--%s", *word_at(i) + sizeof FOR_THE_ENGINE - 1);
      const HChar* word = *word_at(i);
      ht_option_read_after_core(ht_starts_with(word, for_the_tool)
                                   ? ht_format("--%s", word + sizeof for_the_tool - 1)
                                   : word);
   }
}

static Bool read_option(const HChar* option)
{
   /* The core also offers options while the program runs, but none of ours can change then. */
   return (VG_(Clo_Mode)() == cloP && ht_option_read(option)) ||
          VG_(replacement_malloc_process_cmd_line_option)(option);
}

void ht_tool_options_register(void)
{
   VG_(needs_command_line_options)(read_option, print_usage, print_debug_usage);
   hide_from_core();
   VG_(clo_backtrace_size) = 64;
   VG_(clo_read_inline_info) = True;
   /* Without this, a library that was unloaded would get another's names. */
   VG_(clo_keep_debuginfo) = True;
   /* Without this, one thread can run far ahead of the others; docs/limits.md has the
    * measurement. */
   VG_(clo_fair_sched) = HT_TRY_FAIR_SCHED;
   /* The core's limit leaves room for a tool's added code, and we add next to none. Twice that
    * keeps a tight loop's values in registers for longer. */
   VG_(clo_vex_control).iropt_unroll_thresh *= 2;
}

void ht_tool_options_settle(void)
{
   read_options_of_core();
   ht_clo.valgrind_folder = VG_(libdir);
   ht_options_settle();
   if (ht_clo.depth)
      VG_(clo_backtrace_size) = (Int)ht_clo.depth;
   ht_clo.num_callers = VG_(clo_backtrace_size);
   ht_clo.verbosity = VG_(clo_verbosity);
   /* Each call and jump must end its block, where the stack pointer is up to date. */
   if (ht_patterns_exist(HT_ANY_TRIGGER))
      VG_(clo_vex_control).guest_chase = False;
   /* Without the preload, libc's clean-up would flush streams even after _exit. */
   if (ht_clo.pages_as_heap)
      VG_(clo_run_libc_freeres) = False;
}
