/* To add an option, give it a field in engine/model/settings.h and a row in the table below.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "engine/control/options.h"

#include "engine/base/format.h"
#include "engine/control/foreign_options.h"
#include "engine/control/quantities.h"
#include "engine/frames/patterns.h"
#include "engine/host/process.h"
#include "engine/leaks/suppressions.h"
#include "engine/model/snapshots.h"
#include "engine/model/threads.h"

typedef struct Option Option;

/* Stores a value. Returns NULL, or what is wrong with it. */
typedef const char* Reader(const Option* option, const char* value);

struct Option {
   const char* name;
   const char* values; /* for the help; a choice's are separated by | */
   const char* preset; /* the default, as it would be typed, or NULL */
   const char* help;   /* NULL hides it. A newline continues it on the next line */
   Reader* read;
   void* field;         /* of the type that `read` stores */
   uint32_t parameter;  /* a number's highest value, an HtPatternUse, or a set of HtLeakClass */
   HtRecorder only;     /* 0 if both recorders have it */
   const char* why_not; /* the other one's reason to refuse it */
   bool for_debugging;
   const char* bare; /* the value of the name alone, or NULL if it needs one */
   bool in_core;     /* Valgrind's core takes it, and doesn't offer it to the tool */
};

static const char* read_text(const Option* option, const char* value)
{
   *(const char**)option->field = value;
   return value[0] ? NULL : "The value is empty.";
}

/* Stores the position of the value among the choices. */
static const char* choose(const Option* option, const char* value, uint32_t* position)
{
   const size_t length = ht_strlen(value);
   *position = 0;
   for (const char* word = option->values; *word; ++*position) {
      const size_t word_length = ht_strcspn(word, "|");
      if (word_length == length && ht_strncmp(word, value, length) == 0)
         return NULL;
      word += word_length + (word[word_length] == '|');
   }
   return ht_format("The value must be one of %s.", option->values);
}

static const char* read_choice(const Option* option, const char* value)
{
   return choose(option, value, option->field);
}

/* Any choice but the first is true. */
static const char* read_flag(const Option* option, const char* value)
{
   uint32_t position;
   const char* fault = choose(option, value, &position);
   *(bool*)option->field = position > 0;
   return fault;
}

static const char* read_number(const Option* option, const char* value)
{
   char* end;
   const int64_t number = ht_strtoll(value, &end);
   if (*end || number < 1 || number > option->parameter)
      return ht_format("The value must be a number between 1 and %u.", option->parameter);
   *(uint32_t*)option->field = (uint32_t)number;
   return NULL;
}

static const char* read_size(const Option* option, const char* value)
{
   return ht_read_size(value, option->field) ? NULL : "The value must be a size: 512, 64K, 1.5M.";
}

static const char* read_sample_size(const Option* option, const char* value)
{
   uint64_t* szB = option->field;
   return ht_read_size(value, szB) && *szB >= 1 << 10 && *szB <= 1 << 30
             ? NULL
             : "The value must be a size from 1K to 1G, as in --sample=64K. To record every "
               "block, give --native instead.";
}

static const char* read_interval(const Option* option, const char* value)
{
   uint64_t* interval_us = option->field;
   if (ht_streq(value, "auto"))
      *interval_us = HT_AUTO_INTERVAL;
   else if (ht_streq(value, "no"))
      *interval_us = HT_NO_INTERVAL;
   else if (!ht_read_time(value, interval_us) || *interval_us < 1000)
      return "The value must be auto, no, or a time of at least 1ms with its unit: 500ms, 10s, 5m, "
             "1h.";
   return NULL;
}

static const char* read_function(const Option* option, const char* value)
{
   char* text = ht_copy_string(value);
   text[ht_strcspn(text, "@")] = '\0'; /* names are matched without a symbol version */
   *ht_push(ht_clo.patterns) = (HtPattern){option->parameter, option->name, text, false};
   return value[0] ? NULL : "The value is empty.";
}

static const char* read_leak_check(const Option* option, const char* value)
{
   ht_clo.leaks_are_errors = ht_streq(value, "yes") || ht_streq(value, "full");
   return read_flag(option, value);
}

static const char* read_exit_status(const Option* option, const char* value)
{
   if (ht_streq(value, "0")) {
      *(uint32_t*)option->field = 0;
      return NULL;
   }
   return read_number(option, value);
}

static const char* read_leak_kinds(const Option* option, const char* value)
{
   return ht_leak_classes_read(value, option->field) ? NULL
                                                     : "The value must be " HT_LEAK_KINDS_SYNTAX
                                                       ".";
}

/* Until an option says otherwise, no loss record is shown. --show-reachable and
 * --show-possibly-lost each start from Memcheck's default, USUAL_KINDS. */
static const char* shown_kinds_option; /* the last of the three that was given, or NULL */
enum { USUAL_KINDS = 1 << HT_DEFINITELY_LOST | 1 << HT_POSSIBLY_LOST };

static const char* read_shown_kinds(const Option* option, const char* value)
{
   shown_kinds_option = option->name;
   return read_leak_kinds(option, value);
}

static const char* read_shown_kind(const Option* option, const char* value)
{
   uint32_t is_shown, *shown = option->field;
   const char* fault = choose(option, value, &is_shown);
   if (!shown_kinds_option)
      *shown = USUAL_KINDS;
   shown_kinds_option = option->name;
   *shown = is_shown ? *shown | option->parameter : *shown & ~option->parameter;
   return fault;
}

static const char* read_suppression_file(const Option* option, const char* value)
{
   *ht_push(ht_clo.suppression_files) = value;
   return value[0] ? NULL : "The value is empty.";
}

#define NEEDS_TRIGGERS                                                                          \
   .only = HT_VALGRIND, .why_not = "only Valgrind sees a function being entered and left. The " \
                                   "requests of heapthr.h do the same from the source"

/* clang-format off */
static const Option options[] = {
   {"--heapthr-out-file", "<file>", "heapthr.out.%p", "profile's name; %p, %n, %q{VAR}",
    .read = read_text, &ht_clo.out_file},
   {"--separate-threads", "auto|yes|no", "auto",
    "threads as parts in KCachegrind; auto gives\nthe 32 with the highest peaks their own",
    .read = read_choice, &ht_clo.separate_threads},
   {"--num-callers", "<number>", "64", "the most frames that a stack keeps",
    .read = read_number, &ht_clo.num_callers, 500,
    .only = HT_NATIVE, .why_not = "Valgrind's core has its own"},
   {"--sample", .read = read_sample_size, &ht_clo.sample_szB, .bare = "512K",
    .only = HT_NATIVE, .why_not = "Valgrind is no quicker for it. Run heapthr --sample"},
   {"--depth", "<number>", NULL, "Massif's name for --num-callers",
    .read = read_number, &ht_clo.depth, 500},
   {"--alloc-fn", "<function>", NULL, "treat it as an allocator; * and ? match",
    .read = read_function, .parameter = HT_ALLOC_FN},
   {"--ignore-fn", "<function>", NULL, "don't count the blocks that it allocates",
    .read = read_function, .parameter = HT_IGNORE_FN},
   {"--max-thread-rows", "<number>", "10000", "later threads share rows",
    .read = read_number, &ht_clo.max_thread_rows, HT_MOST_OWN_RECORDS},
   {"--snapshot-interval", "auto|no|<time>", "auto", "timed snapshots: 500ms, 10s, 5m",
    .read = read_interval, &ht_clo.snapshot_interval_us},
   {"--snapshot-before", "<function>", NULL, "take a snapshot when it is entered",
    .read = read_function, .parameter = HT_SNAPSHOT_BEFORE, NEEDS_TRIGGERS},
   {"--snapshot-after", "<function>", NULL, "take a snapshot when it is left",
    .read = read_function, .parameter = HT_SNAPSHOT_AFTER, NEEDS_TRIGGERS},
   {"--collect-atstart", "no|yes", "yes", "count blocks from the start",
    .read = read_flag, &ht_clo.collect_atstart},
   {"--toggle-collect", "<function>", NULL, "toggle counting in a thread while inside it",
    .read = read_function, .parameter = HT_TOGGLE_COLLECT, NEEDS_TRIGGERS},
   {"--checkpoints", "no|yes", "yes", "rewrite the profile during the run",
    .read = read_flag, &ht_clo.checkpoints},
   {"--out-socket", "<address:port>", NULL, "send each write to heapthr_control receive",
    .read = read_text, &ht_clo.out_socket},
   {"--leak-check", "no|summary|yes|full", "no", "search for lost blocks at exit",
    .read = read_leak_check, &ht_clo.leak_check},
   {"--error-exitcode", "<number>", "0", "exit with this if --leak-check=full finds errors",
    .read = read_exit_status, &ht_clo.error_exitcode, 255, .in_core = true},
   {"--errors-for-leak-kinds", "<kinds>", "definite,possible",
    "all, none, or some of definite,indirect,\npossible,reachable",
    .read = read_leak_kinds, &ht_clo.error_leak_classes},
   {"--show-leak-kinds", "<kinds>", NULL, "show the largest such stacks at exit",
    .read = read_shown_kinds, &ht_clo.shown_leak_classes},
   {"--show-reachable", "no|yes", .read = read_shown_kind, &ht_clo.shown_leak_classes,
    1 << HT_REACHABLE | 1 << HT_INDIRECTLY_LOST},
   {"--show-possibly-lost", "no|yes", .read = read_shown_kind, &ht_clo.shown_leak_classes,
    1 << HT_POSSIBLY_LOST},
   {"--suppressions", "<file>", NULL, "apply its Memcheck:Leak entries",
    .read = read_suppression_file, .in_core = true},
   {"--default-suppressions", "no|yes", "yes", "apply Valgrind's own too",
    .read = read_flag, &ht_clo.default_suppressions, .in_core = true},
   {"--gen-suppressions", "no|yes|all", "no", "print an entry for each leak",
    .read = read_flag, &ht_clo.gen_suppressions, .in_core = true},
   {"--show-error-list", "no|yes|all", "no", "list the entries that were used; also -s",
    .read = read_flag, &ht_clo.show_error_list, .in_core = true},
   {"--lifetimes", "no|yes", "no", "record how long blocks live",
    .read = read_flag, &ht_clo.lifetimes},
   {"--pages-as-heap", "no|yes", "no", "profile mmap and brk instead of malloc",
    .read = read_flag, &ht_clo.pages_as_heap,
    .only = HT_VALGRIND, .why_not = "only Valgrind sees every system call that maps pages"},
   {"--resident", "no|yes", "no",
    "record the pages of large blocks and\nmappings that the kernel has set up;\nnatively, also who pins freed memory",
    .read = read_flag, &ht_clo.resident},
   {"--kernel", "no|yes", "no", .read = read_flag, &ht_clo.kernel,
    .only = HT_NATIVE, .why_not = "under Valgrind, most of the kernel's work would be Valgrind's"},
   {"--log-allocs", "<file>", NULL, "write a JSON line for each allocation and free",
    .read = read_text, &ht_clo.log_allocs},
   {"--log-min-size", "<size>", "0", "leave smaller blocks out of it: 512, 64K, 1M",
    .read = read_size, &ht_clo.log_min_szB},
   {"--check-unwind", "no|yes", "no", "compare each stack with a slower unwinder's",
    .read = read_flag, &ht_clo.check_unwind, .for_debugging = true},
   {HT_LINEAGE_OPTION, .read = read_text, &ht_clo.lineage},
};
/* clang-format on */

static bool given[HT_COUNT_OF(options)];

static bool is_ours(const Option* option)
{
   return !option->only || option->only == ht_process()->recorder;
}

static bool read_own(const char* word, bool only_in_core)
{
   if (ht_streq(word, "-s"))
      word = "--show-error-list=yes";
   for (size_t i = 0; i < HT_COUNT_OF(options); i++) {
      const Option* option = &options[i];
      const size_t length = ht_strlen(option->name);
      const bool is_bare = option->bare && ht_streq(word, option->name);
      if (!is_bare && (!ht_starts_with(word, option->name) || word[length] != '='))
         continue;
      if (only_in_core && !option->in_core)
         continue;
      if (!is_ours(option))
         ht_refuse(word,
                   ht_format("%s is for the %s recorder: %s.", option->name,
                             option->only == HT_NATIVE ? "native" : "Valgrind", option->why_not));
      const char* fault = option->read(option, is_bare ? option->bare : word + length + 1);
      if (fault)
         ht_refuse(word, fault);
      given[i] = true;
      return true;
   }
   return false;
}

bool ht_option_read(const char* word)
{
   return read_own(word, false) || ht_foreign_option_read(word);
}

void ht_option_read_after_core(const char* word)
{
   if (!read_own(word, true))
      ht_foreign_option_read(word);
}

static void settle_leak_options(void)
{
   static const char advice[] = "As in Memcheck, leaks count as errors, and are listed, only with "
                                "--leak-check=full.";
   /* --error-exitcode comes first, since it alone makes a build pass that should fail. */
   const char* idle = ht_clo.error_exitcode       ? "--error-exitcode"
                      : ht_clo.gen_suppressions   ? "--gen-suppressions"
                      : ht_clo.shown_leak_classes ? shown_kinds_option
                                                  : NULL;
   if (idle && !ht_clo.leaks_are_errors)
      ht_option_warn(idle, advice);
   if (ht_clo.gen_suppressions && !shown_kinds_option)
      ht_clo.shown_leak_classes = USUAL_KINDS;
   ht_suppressions_init();
}

void ht_options_settle(void)
{
   for (size_t i = 0; i < HT_COUNT_OF(options); i++) {
      const Option* option = &options[i];
      if (given[i] || !option->preset)
         continue;
      const bool toggles =
         option->field == &ht_clo.collect_atstart && ht_patterns_exist(HT_TOGGLE_COLLECT);
      option->read(option, toggles ? "no" : option->preset);
   }
   if (ht_clo.pages_as_heap && ht_clo.leak_check)
      ht_refuse(NULL, "--leak-check searches the blocks of malloc, which --pages-as-heap=yes "
                      "leaves to the program. Give one of the two.");
   if (ht_clo.sample_szB && ht_clo.leak_check)
      ht_refuse(NULL, "--leak-check follows pointers through every block, and --sample records "
                      "only a few. Give one of the two.");
   if (ht_clo.sample_szB && ht_clo.log_allocs)
      ht_refuse(NULL, "--log-allocs lists every block, and --sample records only a few. Give one "
                      "of the two.");
   if (ht_clo.log_min_szB && !ht_clo.log_allocs)
      ht_refuse(NULL, "--log-min-size has no effect without --log-allocs=FILE.");
   if (ht_clo.depth)
      ht_clo.num_callers = ht_clo.depth;
   settle_leak_options();
   ht_option_warnings_show();
}

static void print_option(HtPrinter* print, const Option* option)
{
   char* usage = ht_format("%s=%s", option->name, option->values);
   for (const char* line = option->help; line; usage[0] = '\0') {
      const char* end = ht_strchr(line, '\n');
      ht_print(print, "    %-30s  %.*s%s", usage, (int)ht_strcspn(line, "\n"), line,
               end ? "\n" : "");
      line = end ? end + 1 : NULL;
   }
   if (option->preset)
      ht_print(print, " [%s]", option->preset);
   print("\n");
   ht_free(usage);
}

static void print_options(HtPrinter* print, bool for_debugging)
{
   for (const Option* option = options; option < options + HT_COUNT_OF(options); option++)
      if (option->help && is_ours(option) && option->for_debugging == for_debugging)
         print_option(print, option);
}

void ht_options_print_help(HtPrinter* print)
{
   print_options(print, false);
}

void ht_options_print_debug_help(HtPrinter* print)
{
   print_options(print, true);
}
