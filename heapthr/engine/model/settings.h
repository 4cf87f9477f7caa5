/* The values of the options. engine/control/options.c fills them in before the run starts, and its
 * table says what each one means.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_MODEL_SETTINGS_H
#define HT_MODEL_SETTINGS_H

#include "engine/model/containers.h"

typedef enum { HT_PARTS_AUTO, HT_PARTS_YES, HT_PARTS_NO } HtParts;

/* What an option does with the functions that it names. Bits, so that they make sets. */
typedef enum {
   HT_ALLOC_FN = 1,
   HT_IGNORE_FN = 2,
   HT_SNAPSHOT_BEFORE = 4,
   HT_SNAPSHOT_AFTER = 8,
   HT_TOGGLE_COLLECT = 16,
   HT_ANY_TRIGGER = HT_SNAPSHOT_BEFORE | HT_SNAPSHOT_AFTER | HT_TOGGLE_COLLECT
} HtPatternUse;

/* A function's name from the command line. */
typedef struct {
   HtPatternUse use;
   const char* option;
   const char* text;
   bool matched; /* set by engine/frames/patterns.c */
} HtPattern;

/* The option by which a program tells its traced successor how to name files. Not for users. */
#define HT_LINEAGE_OPTION "--exec-lineage"

extern struct HtOptions {
   const char* out_file;
   const char* out_socket;    /* or NULL */
   const char* lineage;       /* the value of HT_LINEAGE_OPTION, or NULL */
   uint32_t separate_threads; /* an HtParts */
   bool checkpoints;
   uint32_t max_thread_rows;
   uint64_t snapshot_interval_us; /* or HT_AUTO_INTERVAL, or HT_NO_INTERVAL */
   uint64_t sample_szB;           /* the mean distance between samples; 0 if all is recorded */
   bool collect_atstart;
   bool leak_check;
   bool leaks_are_errors;                           /* --leak-check is yes or full */
   uint32_t error_exitcode;                         /* or 0 */
   uint32_t error_leak_classes, shown_leak_classes; /* sets of HtLeakClass */
   HT_VECTOR(const char*) suppression_files;
   bool default_suppressions, gen_suppressions, show_error_list;
   const char* valgrind_folder; /* which holds default.supp; set by the recorder, or NULL */
   uint32_t depth;              /* Massif's name for num_callers, or 0 */
   bool lifetimes;
   bool pages_as_heap;
   bool resident;
   bool kernel;
   const char* log_allocs; /* or NULL */
   uint64_t log_min_szB;
   bool check_unwind;
   HT_VECTOR(HtPattern) patterns;
   /* Valgrind's core reads these two itself, and the tool copies them here. */
   uint32_t num_callers;
   int verbosity; /* 0 under -q */
} ht_clo;

#endif
