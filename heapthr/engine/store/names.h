/* The names of a run's files, such that no process or program overwrites another's. All are
 * absolute, so they don't follow a chdir.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ENGINE_STORE_NAMES_H
#define HT_ENGINE_STORE_NAMES_H

#include "pub_tool_basics.h"

/* Ends the run for a bad pattern. A `lineage` replaces it. */
void ht_names_init(const HChar* pattern, const HChar* lineage);
void ht_names_after_fork(void);

/* The same rules for another option's pattern. To settle it, once, makes it absolute and ends the
 * run if it is bad. The caller frees an expansion, which is this process's name. */
const HChar* ht_names_settle(const HChar* option, const HChar* pattern);
HChar* ht_names_expand(const HChar* settled);

/* This process's file. The string holds until the next call that changes it. */
const HChar* ht_name(void);
/* Keeps the file that was just written, if the pattern has %n: later ones get the next number. */
void ht_names_advance(void);
/* Gives up a pattern that leads to a pipe or a terminal, for the default one. */
void ht_names_use_default(void);

/* The name for what this program did before a traced exec. The caller frees it. */
HChar* ht_name_before_exec(void);
/* The value of HT_LINEAGE_OPTION for the next program. The caller frees it. */
HChar* ht_names_lineage(Bool wrote_before_exec);

#endif
