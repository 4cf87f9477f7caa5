/* The command line. Options that take a function's name go straight to the module that uses them.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ENGINE_CONTROL_OPTIONS_H
#define HT_ENGINE_CONTROL_OPTIONS_H

#include "engine/store/output.h"

#include "pub_tool_basics.h"

extern struct HtOptions {
   const HChar* out_file;
   const HChar* out_socket; /* or NULL */
   const HChar* lineage;    /* what a program tells its successor in a traced exec, or NULL */
   HtParts separate_threads;
   Bool checkpoints;
   UInt max_thread_rows;
   ULong snapshot_interval_us; /* or HT_AUTO_INTERVAL, or HT_NO_INTERVAL */
   Bool collect_atstart;
   Bool leak_check;
   Bool lifetimes;
   Bool pages_as_heap;
   Bool resident;
   const HChar* log_allocs; /* or NULL */
   ULong log_min_szB;
   Bool check_unwind;
} ht_clo;

/* Registers the options, and changes the defaults of the core's. Call before they are read. */
void ht_options_register(void);
/* Settles the options that depend on each other, and refuses those that conflict. */
void ht_options_settle(void);

#endif
