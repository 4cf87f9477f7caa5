/* Memcheck's Leak suppressions. A block that one matches keeps its place in the graph of pointers,
 * but counts as suppressed, and not in its class.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_LEAKS_SUPPRESSIONS_H
#define HT_LEAKS_SUPPRESSIONS_H

#include "engine/host/blocks.h"
#include "engine/host/symbols.h"
#include "engine/leaks/classes.h"

/* Reads the files that the options name. Ends the recorder if one has a fault. */
void ht_suppressions_init(void);

/* These three are for a search, with the program's memory open. */
void ht_suppressions_begin_search(void);
bool ht_is_suppressed(HtSiteId site, HtLeakClass class);
/* Like ht_is_suppressed, and also adds the block to the totals of the entry that matches. */
bool ht_suppressions_count(const HtBlock* block, HtLeakClass class);

/* Shows each entry that the latest search used, with its totals. */
void ht_suppressions_show_used(void);
/* Shows an entry that would match this stack and class, ready to be pasted into a file. */
void ht_suppressions_show_new(HtStack stack, HtLeakClass class);

#endif
