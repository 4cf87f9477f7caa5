/* Blocks of malloc, one event at a time.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "engine/track/allocations.h"

#include "engine/model/pieces.h"
#include "engine/store/checkpoints.h"
#include "engine/track/blocks.h"
#include "engine/track/pools.h"
#include "engine/track/resident.h"
#include "engine/track/track.h"

HtSiteId ht_track_site(HtSlot slot, size_t szB)
{
   return ht_site_of_block(slot, ht_track_stack, szB);
}

/* As in Massif, a block that --ignore-fn has left out stays out. */
HtSiteId ht_track_site_of_resize(HtSlot slot, const HtBlock* old, size_t szB)
{
   return old->site == HT_FILTERED ? HT_FILTERED : ht_track_site(slot, szB);
}

uint64_t ht_track_birth(uintptr_t address)
{
   return HT_UNLIKELY(ht_clo.lifetimes) ? *ht_heap_birth(address) : 0;
}

static void observe(HtSlot slot, const HtBlock* old, uint64_t birth, const HtBlock* new)
{
   birth = ht_blocks_observe(slot, HT_FROM_MALLOC, old, birth, new);
   if (ht_clo.lifetimes && new)
      *ht_heap_birth(new->address) = birth;
   if (ht_clo.resident)
      ht_resident_follow(old, new);
}

/* A sample is given no address, so that it never counts as temporary. */
static void account_allocation(HtSlot slot, const HtBlock* block)
{
   if (HT_UNLIKELY(ht_clo.sample_szB))
      ht_account_allocate_run(&ht_threads[slot], block->site, 0, ht_blocks_behind(block));
   else
      ht_account_allocate(&ht_threads[slot], block->site, block->address, block->szB);
}

static void account_free(HtSlot slot, const HtBlock* block)
{
   if (HT_UNLIKELY(ht_clo.sample_szB))
      ht_account_free_run(&ht_threads[slot], block->site, block->address, ht_blocks_behind(block));
   else
      ht_account_free(&ht_threads[slot], block->site, block->address, block->szB);
}

void ht_track_allocation(HtSlot slot, const HtBlock* block)
{
   if (HT_UNLIKELY(ht_blocks_are_watched))
      observe(slot, NULL, 0, block);
   account_allocation(slot, block);
   if (ht_checkpoint_is_due_by_growth())
      ht_track_checkpoint();
}

void ht_track_free(HtSlot slot, const HtBlock* block, uint64_t birth)
{
   if (HT_UNLIKELY(ht_blocks_are_watched)) {
      ht_pools_memory_gone(slot, block->address, block->szB);
      observe(slot, block, birth, NULL);
   }
   account_free(slot, block);
}

/* Returns whether it has done the accounting too, as it must for a block that holds pieces. */
static __attribute__((noinline)) bool after_watched_resize(HtSlot slot, HtBlock old, uint64_t birth,
                                                           HtBlock new)
{
   const size_t kept_szB = new.address == old.address ? HT_MIN(old.szB, new.szB) : 0;
   ht_pools_memory_gone(slot, old.address + kept_szB, old.szB - kept_szB);
   observe(slot, &old, birth, &new);
   HtPiece* chunk = ht_chunk_at(old.address);
   if (chunk)
      ht_chunk_resize(&ht_threads[slot], chunk, new.szB, new.site);
   return chunk != NULL;
}

void ht_track_resize(HtSlot slot, const HtBlock* old, uint64_t birth, const HtBlock* new)
{
   if (HT_UNLIKELY(ht_blocks_are_watched) && after_watched_resize(slot, *old, birth, *new))
      return;
   account_free(slot, old);
   account_allocation(slot, new);
   if (ht_checkpoint_is_due_by_growth())
      ht_track_checkpoint();
}

static void count_age(const HtBlock* block, void* context)
{
   const HtPiece* chunk = ht_chunk_at(block->address);
   const HtBlock own = {block->address, block->szB - (chunk ? chunk->inner.szB : 0), block->site};
   ht_blocks_count_age(HT_FROM_MALLOC, &own, ht_track_birth(block->address));
}

void ht_allocations_count_ages(void)
{
   ht_heap_each(count_age, NULL);
}
