/* Reading the command line.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/control/options.h"

#include "tool/compat.h"
#include "tool/instrument/triggers.h"
#include "engine/model/snapshots.h"
#include "engine/model/threads.h"
#include "engine/frames/filters.h"

#include "pub_tool_libcassert.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_options.h"
#include "pub_tool_tooliface.h"

struct HtOptions ht_clo = {
   .out_file = "heapthr.out.%p",
   .separate_threads = HT_PARTS_AUTO,
   .checkpoints = True,
   .max_thread_rows = 10000,
   .snapshot_interval_us = HT_AUTO_INTERVAL,
   .collect_atstart = True,
};

static Bool clo_collect_atstart_given, clo_toggle_collect_given;

static void print_usage(void)
{
   VG_(printf)(
      "    --heapthr-out-file=<file>       profile's name; %%p, %%n, %%q{VAR} [heapthr.out.%%p]\n"
      "    --separate-threads=auto|yes|no  threads as parts in KCachegrind; auto gives\n"
      "                                    the 32 with the highest peaks their own [auto]\n"
      "    --alloc-fn=<function>           treat it as an allocator; * and ? match\n"
      "    --ignore-fn=<function>          don't count the blocks that it allocates\n"
      "    --max-thread-rows=<number>      later threads share rows [10000]\n"
      "    --snapshot-interval=auto|no|<time>  timed snapshots: 500ms, 10s, 5m [auto]\n"
      "    --snapshot-before=<function>    take a snapshot when it is entered\n"
      "    --snapshot-after=<function>     take a snapshot when it is left\n"
      "    --collect-atstart=no|yes        count blocks from the start [yes]\n"
      "    --toggle-collect=<function>     toggle counting in a thread while inside it\n"
      "    --checkpoints=no|yes            rewrite the profile during the run [yes]\n"
      "    --out-socket=<address:port>     send each write to heapthr_control receive\n"
      "    --leak-check=no|summary|yes|full  search for lost blocks at exit [no]\n"
      "    --lifetimes=no|yes              record how long blocks live [no]\n"
      "    --pages-as-heap=no|yes          profile mmap and brk instead of malloc [no]\n"
      "    --resident=no|yes               record the pages of large blocks and\n"
      "                                    mappings that the kernel has set up [no]\n"
      "    --log-allocs=<file>             write a JSON line for each allocation and free\n"
      "    --log-min-size=<size>           leave smaller blocks out of it: 512, 64K, 1M [0]\n"
      "    heapthr's defaults for core options: --num-callers=64 --read-inline-info=yes\n"
      "                                    --keep-debuginfo=yes --fair-sched=try\n");
}

static void print_debug_usage(void)
{
   VG_(printf)(
      "    --check-unwind=no|yes           compare each stack with the core's unwinder [no]\n");
}

typedef struct {
   const HChar* suffix;
   double factor;
} Unit;

static const Unit time_units[] = {{"ms", 1e3},   {"s", 1e6},    {"m", 60e6},
                                  {"min", 60e6}, {"h", 3600e6}, {NULL, 0}};
static const Unit size_units[] = {{"", 1},        {"B", 1},        {"K", 0x1p10},   {"KiB", 0x1p10},
                                  {"KB", 0x1p10}, {"M", 0x1p20},   {"MiB", 0x1p20}, {"MB", 0x1p20},
                                  {"G", 0x1p30},  {"GiB", 0x1p30}, {"GB", 0x1p30},  {NULL, 0}};

/* A number and one of the units, such as "1.5s" or "64 MiB". */
static Bool read_quantity(const HChar* text, const Unit* units, ULong* value)
{
   HChar* suffix;
   double number = VG_(strtod)(text, &suffix);
   if (!VG_(isdigit)(text[0]))
      return False;
   while (*suffix == ' ')
      suffix++;
   for (const Unit* unit = units; unit->suffix; unit++) {
      if (VG_(strcasecmp)(suffix, unit->suffix) == 0 && number * unit->factor < 0x1p62) {
         *value = (ULong)(Long)(number * unit->factor + 0.5);
         return True;
      }
   }
   return False;
}

/* The position of `value` among `choices`, which are separated by '|'. */
static Int choice(const HChar* option, const HChar* value, const HChar* choices)
{
   SizeT length = VG_(strlen)(value);
   Int position = 0;
   for (const HChar* word = choices; *word; position++) {
      SizeT word_length = VG_(strcspn)(word, "|");
      if (word_length == length && VG_(strncmp)(word, value, length) == 0)
         return position;
      word += word_length + (word[word_length] == '|');
   }
   VG_(fmsg_bad_option)(option, "The value must be one of %s.\n", choices);
   return 0;
}

static const HChar* not_empty(const HChar* option, const HChar* value)
{
   if (!value[0])
      VG_(fmsg_bad_option)(option, "The value is empty.\n");
   return value;
}

static ULong snapshot_interval(const HChar* option, const HChar* value)
{
   ULong interval_us = 0;
   if (VG_STREQ(value, "auto"))
      return HT_AUTO_INTERVAL;
   if (VG_STREQ(value, "no"))
      return HT_NO_INTERVAL;
   if (!read_quantity(value, time_units, &interval_us) || interval_us < 1000)
      VG_(fmsg_bad_option)(
         option, "The value must be auto, no, or a time of at least 1ms with its unit: 500ms, 10s, "
                 "5m, 1h.\n");
   return interval_us;
}

static Bool read_function_option(const HChar* option)
{
   const HChar* name;
   if (VG_STR_CLO(option, "--alloc-fn", name)) {
      ht_filters_add_alloc_fn(not_empty(option, name));
   } else if (VG_STR_CLO(option, "--ignore-fn", name)) {
      ht_filters_add_ignore_fn(not_empty(option, name));
   } else if (VG_STR_CLO(option, "--snapshot-before", name)) {
      ht_triggers_add(HT_SNAPSHOT_BEFORE, not_empty(option, name));
   } else if (VG_STR_CLO(option, "--snapshot-after", name)) {
      ht_triggers_add(HT_SNAPSHOT_AFTER, not_empty(option, name));
   } else if (VG_STR_CLO(option, "--toggle-collect", name)) {
      ht_triggers_add(HT_TOGGLE_COLLECT, not_empty(option, name));
      clo_toggle_collect_given = True;
   } else {
      return False;
   }
   return True;
}

static Bool read_valued_option(const HChar* option)
{
   static const HtParts parts[] = {HT_PARTS_AUTO, HT_PARTS_YES, HT_PARTS_NO};
   const HChar* value;
   if (VG_STR_CLO(option, "--heapthr-out-file", value)) {
      ht_clo.out_file = not_empty(option, value);
   } else if (VG_STR_CLO(option, "--out-socket", value)) {
      ht_clo.out_socket = not_empty(option, value);
   } else if (VG_STR_CLO(option, HT_LINEAGE_OPTION, value)) {
      ht_clo.lineage = value;
   } else if (VG_STR_CLO(option, "--log-allocs", value)) {
      ht_clo.log_allocs = not_empty(option, value);
   } else if (VG_STR_CLO(option, "--separate-threads", value)) {
      ht_clo.separate_threads = parts[choice(option, value, "auto|yes|no")];
   } else if (VG_STR_CLO(option, "--leak-check", value)) {
      ht_clo.leak_check = choice(option, value, "no|summary|yes|full") != 0;
   } else if (VG_STR_CLO(option, "--snapshot-interval", value)) {
      ht_clo.snapshot_interval_us = snapshot_interval(option, value);
   } else if (VG_STR_CLO(option, "--log-min-size", value)) {
      if (!read_quantity(value, size_units, &ht_clo.log_min_szB))
         VG_(fmsg_bad_option)(option, "The value must be a size: 512, 64K, 1.5M.\n");
   } else if (VG_BOOL_CLO(option, "--collect-atstart", ht_clo.collect_atstart)) {
      clo_collect_atstart_given = True;
   } else {
      return VG_BINT_CLO(option, "--max-thread-rows", ht_clo.max_thread_rows, 1, HT_MOST_OWN_ROWS);
   }
   return True;
}

static Bool read_option(const HChar* option)
{
   return read_function_option(option) || read_valued_option(option) ||
          VG_BOOL_CLO(option, "--checkpoints", ht_clo.checkpoints) ||
          VG_BOOL_CLO(option, "--lifetimes", ht_clo.lifetimes) ||
          VG_BOOL_CLO(option, "--pages-as-heap", ht_clo.pages_as_heap) ||
          VG_BOOL_CLO(option, "--resident", ht_clo.resident) ||
          VG_BOOL_CLO(option, "--check-unwind", ht_clo.check_unwind) ||
          VG_(replacement_malloc_process_cmd_line_option)(option);
}

void ht_options_register(void)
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

static void refuse(const HChar* reason)
{
   VG_(fmsg)("heapthr: %s\n", reason);
   VG_(exit)(1);
}

void ht_options_settle(void)
{
   if (clo_toggle_collect_given && !clo_collect_atstart_given)
      ht_clo.collect_atstart = False;
   if (ht_clo.pages_as_heap && ht_clo.leak_check)
      refuse("--leak-check searches the blocks of malloc, which --pages-as-heap=yes leaves to the "
             "program. Give one of the two.");
   /* Without the preload, libc's clean-up would flush streams even after _exit. */
   if (ht_clo.pages_as_heap)
      VG_(clo_run_libc_freeres) = False;
   if (ht_clo.log_min_szB && !ht_clo.log_allocs)
      refuse("--log-min-size has no effect without --log-allocs=FILE.");
}
