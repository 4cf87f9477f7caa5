/* What every source of blocks does: choose the site, and record what the options ask for.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TRACK_BLOCKS_H
#define HT_TRACK_BLOCKS_H

#include "engine/frames/filters.h"
#include "engine/model/accounting.h"
#include "engine/model/settings.h"
#include "engine/store/log.h"
#include "engine/track/pushed.h"

/* Whether an option or a pool needs more work for each block of malloc than its accounting. While
 * none does, this one test is all that they cost. */
extern bool ht_blocks_are_watched;

/* The site for a block that the thread allocates now. `unwind` gives its stack, and isn't
 * called while the thread doesn't collect. */
static inline HtSiteId ht_site_of_block(HtSlot slot, HtStack (*unwind)(HtSlot), size_t szB)
{
   const HtThread* thread = &ht_threads[slot];
   if (!thread->collecting)
      return HT_UNCOUNTED;
   HtStack stack = unwind(slot);
   if (ht_stack_is_ignored(stack))
      return HT_FILTERED;
   return ht_site_for(thread->record->id, stack, thread->tag, szB);
}

/* The blocks that a recorded one stands for: just itself, or under --sample as many as its
 * weight. */
HtBlockRun ht_blocks_behind(const HtBlock* block);

/* For --lifetimes and --log-allocs: the thread frees `old`, which was born at `birth`, and
 * allocates `new`. Either may be NULL. Returns the birth (see model/survivors.h) to keep for `new`.
 */
uint64_t ht_blocks_observe(HtSlot slot, HtSource source, const HtBlock* old, uint64_t birth,
                           const HtBlock* new);
/* For --lifetimes: a live block moves to another site. The counters show that as an allocation in
 * this phase, so its birth has to agree. */
void ht_blocks_observe_move(const HtBlock* block, HtSiteId new_site, uint64_t* birth);

/* Adds a live block to ht_ages. Its size leaves out what pieces have taken over. */
void ht_blocks_count_age(HtSource source, const HtBlock* block, uint64_t birth);

#endif
