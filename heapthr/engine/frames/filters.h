/* --alloc-fn and --ignore-fn.
 *
 * An allocation function is left out of a stack if it is innermost, or calls another that is left
 * out. What was inlined into it goes with it. A stack is ignored if the innermost real frame that
 * then remains, or a function inlined there, is an ignored function.
 *
 * A pattern may hold * and ?. It may leave out a C++ function's parameters, and the suffix of a
 * compiler's copy.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ENGINE_FRAMES_FILTERS_H
#define HT_ENGINE_FRAMES_FILTERS_H

#include "engine/model/containers.h"
#include "tool/host/inlines.h"
#include "tool/host/stacks.h"

void ht_filters_add_alloc_fn(const HChar* pattern);
void ht_filters_add_ignore_fn(const HChar* pattern);

/* How many of an address's levels go, from the innermost, if all that it calls has gone. */
uint32_t ht_filters_levels_left_out(HtLevels levels);

enum { HT_UNJUDGED, HT_COUNTED, HT_IGNORED };

/* Open to the hot path. */
extern struct HtFilters {
   Bool any_ignored;
   HT_VECTOR(uint8_t) verdicts; /* by stack */
} ht_filters;

void ht_filters_judge(HtStack stack);

static inline Bool ht_stack_is_ignored(HtStack stack)
{
   if (HT_LIKELY(!ht_filters.any_ignored))
      return False;
   if (stack >= ht_filters.verdicts.n || ht_filters.verdicts.at[stack] == HT_UNJUDGED)
      ht_filters_judge(stack);
   return ht_filters.verdicts.at[stack] == HT_IGNORED;
}

#endif
