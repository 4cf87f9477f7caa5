/* The names of a run's files, such that no process or program overwrites another's. All are
 * absolute, so they don't follow a chdir.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_STORE_NAMES_H
#define HT_STORE_NAMES_H

#include "engine/host/port.h"

/* Ends the run for a bad pattern. After a traced exec, `lineage` is what the program before passed
 * on, and holds the pattern to use; otherwise it is NULL. */
void ht_names_init(const char* pattern, const char* lineage);
void ht_names_after_fork(void);

/* The same rules for another option's pattern. Call ht_names_settle once: it makes the pattern
 * absolute, and ends the run if it is bad. ht_names_expand then gives this process's file name,
 * which the caller frees. */
const char* ht_names_settle(const char* option, const char* pattern);
char* ht_names_expand(const char* settled);

/* This process's file. The string holds until the next call that changes it. */
const char* ht_name(void);
/* Keeps the file that was just written, if the pattern has %n: later ones get the next number. */
void ht_names_advance(void);
/* Switches to the default pattern, in place of one that leads to a pipe or a terminal. */
void ht_names_use_default(void);

/* The name for what this program did before a traced exec. The caller frees it. */
char* ht_name_before_exec(void);
/* The value of HT_LINEAGE_OPTION for the next program. The caller frees it. */
char* ht_names_lineage(bool wrote_before_exec);
/* The whole option for a program that is started with no fork that the engine sees. */
char* ht_names_option_for_spawned(void);

#endif
