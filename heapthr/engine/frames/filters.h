/* --alloc-fn and --ignore-fn.
 *
 * An allocation function is left out of a stack if it is innermost, or calls another that is left
 * out. What was inlined into it goes with it. A stack is ignored if the innermost real frame that
 * then remains, or a function inlined there, is an ignored function.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_FRAMES_FILTERS_H
#define HT_FRAMES_FILTERS_H

#include "engine/host/symbols.h"
#include "engine/model/containers.h"

void ht_filters_init(void);

/* Whether a function is left out with no option, as operator new is. `name` may be NULL. */
bool ht_is_allocator_function(const char* name);

/* How many of the functions at an address are left out as allocators, from the innermost. It
 * applies only where every frame inside this address was left out too. */
uint32_t ht_filters_levels_left_out(HtLevels levels);

enum { HT_UNJUDGED, HT_COUNTED, HT_IGNORED };

/* Public only so that ht_stack_is_ignored can be inlined. */
extern struct HtFilters {
   bool any_ignored;
   HT_VECTOR(uint8_t) verdicts; /* by stack */
} ht_filters;

void ht_filters_judge(HtStack stack);

static inline bool ht_stack_is_ignored(HtStack stack)
{
   if (HT_LIKELY(!ht_filters.any_ignored))
      return false;
   if (stack >= ht_filters.verdicts.n || ht_filters.verdicts.at[stack] == HT_UNJUDGED)
      ht_filters_judge(stack);
   return ht_filters.verdicts.at[stack] == HT_IGNORED;
}

#endif
