/* What every source of blocks does: choose the site, and record the allocation and the free.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_HOOKS_BLOCKS_H
#define HT_HOOKS_BLOCKS_H

#include "clock.h"
#include "hooks/options.h"
#include "model/accounting.h"
#include "stacks/filters.h"

/* The site for a block that the thread allocates now. `unwind` is one of stacks.h's two ways, and
 * isn't called while the thread doesn't collect. */
static inline uint32_t ht_site_of_block(ThreadId tid, HtStack (*unwind)(ThreadId), SizeT szB)
{
   const HtThread* thread = &ht_threads[tid];
   if (!thread->collecting)
      return HT_UNCOUNTED;
   HtStack stack = unwind(tid);
   if (ht_stack_is_ignored(stack))
      return HT_FILTERED;
   return ht_site_for(thread->row->index, stack, thread->tag, szB);
}

/* For --lifetimes=yes: a block that was allocated at `birth_us` is freed now. */
static inline void ht_record_lifetime(uint32_t site, SizeT szB, uint64_t birth_us)
{
   if (ht_is_counted(site))
      ht_tally_add(&ht_lifetimes, site, ht_time_bucket(ht_clock_now_us() - birth_us), szB);
}

#endif
