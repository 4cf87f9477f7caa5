/* Reads the program's memory for a search, without a fault, and without paging in what the program
 * has never touched. Private to leaks/.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_HOST_MEMORY_H
#define HT_TOOL_HOST_MEMORY_H

#include "pub_tool_basics.h"

/* The rest works between these two, during which the program's mappings must not change. */
void ht_memory_open(void);
void ht_memory_close(void);

typedef void HtWordsVisitor(const Addr* words, const Addr* end);

/* Visits the whole words of [start, end) that can be read and may hold a pointer, in runs. */
void ht_memory_visit(Addr start, Addr end, HtWordsVisitor* visit);
/* Whether these bytes can be read. Meant for a few, as it may page them in. */
Bool ht_memory_is_readable(Addr start, SizeT szB);

/* Whether the latest search may have taken pages in swap for untouched ones. */
Bool ht_memory_may_miss_swapped(void);

#endif
