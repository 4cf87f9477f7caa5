/* A quicker way to report plain allocations and frees: they wait, and are accounted in batches.
 *
 * A large program's sites don't fit the processor's cache. One event after another would wait for
 * each site in turn, where a batch fetches them all at once. The order of events is kept, so every
 * figure comes out the same.
 *
 * Call ht_backlog_settle before any other call of the engine that reads or changes the model, its
 * clock included, and before reading a block's site.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_TRACK_BACKLOG_H
#define HT_TRACK_BACKLOG_H

#include "engine/track/blocks.h"

/* Whether the backlog may take this thread's allocations now. If not, use track.h. */
static inline bool ht_backlog_takes_allocation(const HtThread* thread)
{
   return thread->collecting && !ht_blocks_are_watched && !ht_filters.any_ignored;
}

static inline bool ht_backlog_takes_free(void)
{
   return !ht_blocks_are_watched;
}

/* Put the new block into the map with this stand-in for its site, and then report it. The backlog
 * later gives it the real one, through ht_heap_set_site. `stack` comes from ht_track_stack. */
HtSiteId ht_backlog_next_site(void);
void ht_backlog_allocated(HtThread* thread, HtStack stack, uintptr_t address, size_t szB);
/* Reports a free. Call it after the block has left the map. */
void ht_backlog_freed(HtThread* thread, const HtBlock* block);

void ht_backlog_settle(void);

#endif
