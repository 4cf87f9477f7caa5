/* What every source of blocks does: choose the site, and record what the options ask for.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ENGINE_TRACK_BLOCKS_H
#define HT_ENGINE_TRACK_BLOCKS_H

#include "engine/control/options.h"
#include "engine/model/accounting.h"
#include "engine/formats/log.h"
#include "engine/frames/filters.h"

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

/* For --lifetimes and --log-allocs: the thread frees `old`, which was born at `birth_us`, and
 * allocates `new`. Either may be NULL. Returns the birth time to keep for `new`. */
uint64_t ht_blocks_observe(ThreadId tid, HtSource source, const HtBlock* old, uint64_t birth_us,
                           const HtBlock* new);

/* Adds a live block to ht_ages. Its size leaves out what pieces have taken over. */
void ht_blocks_count_age(HtSource source, const HtBlock* block, uint64_t birth_us);

#endif
