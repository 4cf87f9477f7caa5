/* A set of address ranges in order, each a member of some record of the caller's.
 *
 * Every call takes amortised logarithmic time, and constant time near the range last used. Even a
 * lookup rearranges the set, but ranges never move, and a walk holds no state that could go stale.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_MODEL_RANGES_H
#define HT_MODEL_RANGES_H

#include "engine/host/port.h"

/* While it is in a set, neither its start nor its size may change. It doesn't wrap around. */
typedef struct HtRange {
   uintptr_t start;
   size_t szB;
   struct HtRange* child[2];
} HtRange;

/* Empty when zeroed. */
typedef struct {
   HtRange* root;
   size_t szB; /* of all its ranges together */
} HtRanges;

static inline uintptr_t ht_range_end(const HtRange* range)
{
   return range->start + range->szB;
}

void ht_ranges_add(HtRanges* set, HtRange* range);
void ht_ranges_remove(HtRanges* set, HtRange* range);

/* One of the ranges that start at `address`, or NULL. */
HtRange* ht_ranges_at(HtRanges* set, uintptr_t address);
/* The lowest that starts at or above `address`, or NULL. */
HtRange* ht_ranges_from(HtRanges* set, uintptr_t address);
/* The highest that starts at or below `address`, or NULL. */
HtRange* ht_ranges_up_to(HtRanges* set, uintptr_t address);

/* The lowest range with a byte in [start, end), or NULL. No two may overlap, and none be empty. */
HtRange* ht_ranges_first_in(HtRanges* set, uintptr_t start, uintptr_t end);

/* In order. The body may change the set, but must keep its `range` readable. */
#define HT_EACH_RANGE_IN(range, set, start, end)                     \
   for (HtRange* range = ht_ranges_first_in(set, start, end); range; \
        range = ht_ranges_first_in(set, ht_range_end(range), end))

#endif
