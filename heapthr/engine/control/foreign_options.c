/* Valgrind's core takes its options for every tool, and often from a .valgrindrc that was written
 * for another, so those can't be refused.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/control/foreign_options.h"

#include "engine/base/format.h"
#include "engine/model/settings.h"

typedef struct {
   const char* name;
   const char* harmless; /* a glob for the values that change nothing here, or NULL */
   const char* advice;
} Foreign;

#define TREES "The profile has that tree already: open it in kcachegrind."
#define LOST_TREES "With --leak-check=yes, the profile has that tree: open it in kcachegrind."
#define NO_CHECKS "heapthr checks no access to memory. Leave this out, or use Memcheck."
#define AT_EXIT "Leaks are heapthr's only errors. Use --leak-check=full --error-exitcode=N."
#define TIMED "Every snapshot is detailed. Set their pace with --snapshot-interval=TIME."
#define NO_XML "heapthr writes no XML. Use heapthr_print --format=json."

/* clang-format off */
static const Foreign of_the_core[] = {
   {"--xtree-memory", "none", TREES},
   {"--xtree-memory-file", NULL, "Name the profile with --heapthr-out-file=FILE. " TREES},
   {"--xtree-compress-strings", "yes", "The profile's names are always compressed."},
   {"--trace-malloc", "no", "Use --log-allocs=FILE, which may be /dev/stderr."},
   {"--redzone-size", NULL, NO_CHECKS},
   {"--max-stackframe", NULL, NO_CHECKS},
   {"--read-var-info", "no", "A leak search names variables without it, and sooner."},
   {"--realloc-zero-bytes-frees", "yes", "As in glibc, realloc(p, 0) frees the block."},
   {"--fullpath-after", NULL, "The profile has whole paths: see heapthr_print --full-names."},
   {"--exit-on-first-error", "no", AT_EXIT},
   {"--error-markers", NULL, AT_EXIT},
   {"--error-limit", "*", NULL},
   {"--input-fd", NULL, "--gen-suppressions=yes asks no questions."},
   {"--xml-fd", NULL, NO_XML},
   {"--xml-file", NULL, NO_XML},
   {"--xml-socket", NULL, NO_XML},
   {"--xml-user-comment", NULL, NO_XML},
   {"--vgdb-error", "0", "Only --vgdb-error=0 stops the program. Later, use heapthr_control."},
};

static const Foreign of_massif[] = {
   {"--heap", "yes", "heapthr always profiles the heap. For mappings, use --pages-as-heap=yes."},
   {"--heap-admin", "0", "heapthr counts the bytes that were requested. For the allocator's "
                         "overhead, use --pages-as-heap=yes."},
   {"--stacks", "no", "heapthr doesn't measure the threads' stacks. Use Massif for that."},
   {"--threshold", NULL, "The profile keeps every site. Give --threshold to heapthr_print."},
   {"--peak-inaccuracy", "*", NULL},
   {"--time-unit", "ms", "Time is always wall-clock time. To mark places in the program, use "
                         "--snapshot-before=FUNCTION or HEAPTHR_SNAPSHOT."},
   {"--detailed-freq", "1", TIMED},
   {"--max-snapshots", NULL, TIMED},
   {"--massif-out-file", NULL, "Use --heapthr-out-file=FILE. For ms_print, convert that with "
                               "heapthr_print --format=massif."},
};

static const Foreign of_memcheck[] = {
   {"--leak-resolution", "high", "Whole stacks are kept. Merge them with --num-callers=N, or with "
                                 "heapthr_print --by=function."},
   {"--leak-check-heuristics", "all", "All four heuristics always apply. Leave this out."},
   {"--xml", "no", NO_XML},
   {"--xtree-leak", "no", LOST_TREES},
   {"--xtree-leak-file", NULL, "Use --heapthr-out-file=FILE. " LOST_TREES},
   {"--keep-stacktraces", "alloc", "Only allocations keep their stacks. For each free, use "
                                   "--log-allocs=FILE."},
   {"--undef-value-errors", "no", NO_CHECKS},
   {"--track-origins", "no", NO_CHECKS},
   {"--show-mismatched-frees", "no", NO_CHECKS},
   {"--show-realloc-size-zero", "no", NO_CHECKS},
   {"--expensive-definedness-checks", "no", NO_CHECKS},
   {"--partial-loads-ok", "yes", NO_CHECKS},
   {"--workaround-gcc296-bugs", "no", NO_CHECKS},
   {"--freelist-vol", "0", NO_CHECKS},
   {"--freelist-big-blocks", NULL, NO_CHECKS},
   {"--ignore-ranges", NULL, NO_CHECKS},
   {"--ignore-range-below-sp", NULL, NO_CHECKS},
   {"--malloc-fill", NULL, NO_CHECKS},
   {"--free-fill", NULL, NO_CHECKS},
};
/* clang-format on */

typedef struct {
   const Foreign* at;
   size_t n;
   const char* tool; /* NULL for the core */
} Table;

static const Table tables[] = {
   {of_the_core, HT_COUNT_OF(of_the_core), NULL},
   {of_massif, HT_COUNT_OF(of_massif), "Massif"},
   {of_memcheck, HT_COUNT_OF(of_memcheck), "Memcheck"},
};

static void answer(const char* word, const Foreign* option, const char* tool)
{
   if (option->harmless && ht_glob_matches(option->harmless, ht_strchr(word, '=') + 1))
      return;
   if (tool)
      ht_refuse(word, ht_format("%s is an option of %s. %s", option->name, tool, option->advice));
   ht_option_warn(word, option->advice);
}

bool ht_foreign_option_read(const char* word)
{
   for (const Table* table = tables; table < tables + HT_COUNT_OF(tables); table++) {
      for (const Foreign* option = table->at; option < table->at + table->n; option++) {
         if (ht_starts_with(word, option->name) && word[ht_strlen(option->name)] == '=') {
            answer(word, option, table->tool);
            return true;
         }
      }
   }
   return false;
}

typedef struct {
   const char *word, *advice;
} Warning;

static HT_VECTOR(Warning) warnings;

void ht_option_warn(const char* word, const char* advice)
{
   for (size_t i = 0; i < warnings.n; i++)
      if (ht_streq(warnings.at[i].word, word))
         return;
   *ht_push(warnings) = (Warning){word, advice};
}

void ht_option_warnings_show(void)
{
   for (size_t i = 0; i < warnings.n && !ht_clo.lineage; i++)
      ht_message("heapthr: %s has no effect. %s\n", warnings.at[i].word, warnings.at[i].advice);
}
