/* The optional records of a block, which are the same for every source.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/track/blocks.h"

#include "engine/model/sampling.h"
#include "engine/model/survivors.h"
#include "engine/track/mappers.h"

bool ht_blocks_are_watched;

HtBlockRun ht_blocks_behind(const HtBlock* block)
{
   return (HtBlockRun){ht_sample_weight(block->szB, ht_clo.sample_szB), block->szB, 0};
}

static HtBlockRun blocks_in(HtSource source, const HtBlock* block)
{
   if (source == HT_FROM_PAGES)
      return (HtBlockRun){block->szB / ht_page_szB(), ht_page_szB(), 0};
   return ht_blocks_behind(block);
}

/* Counts a block in the bucket for the time from its birth to the model's clock. */
static void count_by_time(HtTally* tally, HtSource source, const HtBlock* block, uint64_t birth)
{
   const HtBlockRun run = blocks_in(source, block);
   const uint64_t age_us = ht_timeline.now_us - ht_birth_time_us(birth);
   if (ht_is_counted(block->site))
      ht_tally_add_many(tally, block->site, ht_time_bucket(age_us), run.blocks, run.szB);
}

void ht_blocks_count_age(HtSource source, const HtBlock* block, uint64_t birth)
{
   count_by_time(&ht_ages, source, block, birth);
}

static const HtBlock* if_logged(const HtBlock* block)
{
   return block && ht_is_counted(block->site) && block->szB >= ht_clo.log_min_szB ? block : NULL;
}

/* A resize from or to a block that is left out is logged as a plain allocation or free, so that the
 * log agrees with itself. */
static void log_change(HtSlot slot, HtSource source, const HtBlock* old, const HtBlock* new)
{
   if (!old && !new)
      return;
   HtStack stack = 0;
   if (new)
      stack = ht_site(new->site)->stack;
   else if (slot != HT_NO_SLOT)
      stack = source == HT_FROM_PAGES ? ht_stack_of_mapper(slot) : ht_track_stack(slot);
   ht_log_change(&ht_threads[slot], stack, source, old, new);
}

uint64_t ht_blocks_observe(HtSlot slot, HtSource source, const HtBlock* old, uint64_t birth,
                           const HtBlock* new)
{
   if (ht_clo.log_allocs)
      log_change(slot, source, if_logged(old), if_logged(new));
   if (!ht_clo.lifetimes)
      return 0;
   if (old && ht_is_counted(old->site)) {
      const HtBlockRun run = blocks_in(source, old);
      count_by_time(&ht_lifetimes, source, old, birth);
      ht_survivors_count_free(old->site, birth, run.blocks, run.szB);
   }
   return ht_birth_now();
}

void ht_blocks_observe_move(const HtBlock* block, HtSiteId new_site, uint64_t* birth)
{
   if (new_site == block->site)
      return;
   ht_survivors_count_free(block->site, *birth, ht_blocks_behind(block).blocks, block->szB);
   *birth = ht_birth_in_this_phase(*birth);
}
