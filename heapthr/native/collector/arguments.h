/* The native recorder's command line. The engine's table has most of the options.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_ARGUMENTS_H
#define HT_COLLECTOR_ARGUMENTS_H

#include "engine/host/process.h"

extern struct HtArguments {
   const char* launcher; /* this program's own path */
   bool trace_children, show_below_main;
   int attach_pid;       /* or 0 */
   uint64_t duration_us; /* or 0 */
} ht_arguments;

/* Reads the options at the start of `words`, which ends with NULL, and returns what follows them.
 * Ends the process for a bad one, or after showing the help. */
char** ht_arguments_read(char** words);
/* The same from the value of HT_OPTIONS_VARIABLE. */
void ht_arguments_inherit(const char* value);

/* The entry of HT_OPTIONS_VARIABLE for a traced program: the user's options, then `lineage`. The
 * caller gives it to ht_free. */
char* ht_arguments_for_successor(HtWords lineage);

#endif
