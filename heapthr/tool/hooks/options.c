/* The core reads its own options first, and offers us the rest.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "tool/hooks/options.h"

#include "engine/control/options.h"
#include "engine/frames/patterns.h"
#include "tool/compat.h"

#include "pub_tool_libcbase.h"
#include "pub_tool_libcprint.h"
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

static Bool read_option(const HChar* option)
{
   /* The core also offers options while the program runs, but none of ours can change then. */
   return (VG_(Clo_Mode)() == cloP && ht_option_read(option)) ||
          VG_(replacement_malloc_process_cmd_line_option)(option);
}

void ht_tool_options_register(void)
{
   VG_(needs_command_line_options)(read_option, print_usage, print_debug_usage);
   VG_(clo_backtrace_size) = 64;
   VG_(clo_read_inline_info) = True;
   /* Or a library that was unloaded would get another's names. */
   VG_(clo_keep_debuginfo) = True;
   /* Or one thread can run far ahead of the others; docs/limits.md has the measurement. */
   VG_(clo_fair_sched) = HT_TRY_FAIR_SCHED;
   /* The core's limit leaves room for a tool's added code, and we add next to none. Twice that
    * keeps a tight loop's values in registers for longer. */
   VG_(clo_vex_control).iropt_unroll_thresh *= 2;
}

void ht_tool_options_settle(void)
{
   ht_options_settle();
   ht_clo.num_callers = VG_(clo_backtrace_size);
   ht_clo.verbosity = VG_(clo_verbosity);
   /* Each call and jump must end its block, where the stack pointer is up to date. */
   if (ht_patterns_exist(HT_ANY_TRIGGER))
      VG_(clo_vex_control).guest_chase = False;
   /* Without the preload, libc's clean-up would flush streams even after _exit. */
   if (ht_clo.pages_as_heap)
      VG_(clo_run_libc_freeres) = False;
}
