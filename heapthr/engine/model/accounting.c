/* The accounting rules.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/accounting.h"

#include "engine/model/forks.h"
#include "engine/model/phases.h"

HtTally ht_handoffs, ht_lifetimes, ht_ages;

static uint64_t peak_bytes, peak_time_us;

/* `change` is in two's complement. */
static inline void change_live(HtSiteId number, HtSite* site, HtThreadRecord* record,
                               uint64_t change)
{
   ht_share_save(&site->of_process, ht_process_maxima.phase, site->live_bytes);
   ht_share_save(&site->of_thread, record->maxima.phase, site->live_bytes);
   if (HT_UNLIKELY(ht_forks.n > 0))
      ht_own_change(number, change);
   ht_share_save(&record->at_high, ht_process_maxima.interval, record->series.live_bytes);
   site->live_bytes += change;
   ht_series_change(&record->series, change);
   ht_mark(&ht_sites.changed, number);
}

static inline void raise_peaks(HtThreadRecord* record)
{
   if (ht_maxima_raise(&record->maxima, record->series.live_bytes, ht_timeline.now_us) &&
       record->series.live_bytes > record->peak_bytes) {
      record->peak_bytes = record->series.live_bytes;
      record->peak_time_us = ht_timeline.now_us;
   }
   if (ht_maxima_raise(&ht_process_maxima, ht_timeline.live_bytes, ht_timeline.now_us) &&
       ht_timeline.live_bytes > peak_bytes) {
      peak_bytes = ht_timeline.live_bytes;
      peak_time_us = ht_timeline.now_us;
   }
}

static inline void count_allocation(HtSite* site, HtBlockRun run)
{
   bool one_size = site->allocs == 0 ? run.szB < HT_MIXED_SIZES : run.szB == site->block_szB;
   site->block_szB = one_size ? (uint32_t)run.szB : HT_MIXED_SIZES;
   site->allocs += run.blocks;
   site->allocated_bytes += run.blocks * run.szB;
}

static inline uint64_t live_bytes_of(HtBlockRun run)
{
   return run.blocks * run.szB - run.taken_szB;
}

static inline __attribute__((always_inline)) void allocate(HtThread* thread, HtSiteId number,
                                                           uintptr_t address, HtBlockRun run)
{
   ht_thread_set_latest(thread, ht_is_counted(number) ? address : 0, number);
   if (!ht_is_counted(number))
      return;
   HtSite* site = ht_site(number);
   count_allocation(site, run);
   change_live(number, site, thread->record, live_bytes_of(run));
   raise_peaks(thread->record);
}

static inline __attribute__((always_inline)) void release(HtThread* freer, HtSiteId number,
                                                          uintptr_t address, HtBlockRun run)
{
   freer->freed_address = address;
   freer->freed_site = number;
   if (!ht_is_counted(number))
      return;
   HtSite* site = ht_site(number);
   HtThreadRecord* owner = ht_record(site->record);
   site->frees += run.blocks;
   site->freed_bytes += run.blocks * run.szB;
   change_live(number, site, owner, -live_bytes_of(run));

   HtThread* allocator = ht_thread_with_latest(address, number);
   if (allocator) {
      site->temporary += allocator == freer ? run.blocks : 0;
      ht_thread_set_latest(allocator, 0, 0);
   }
   if (owner != freer->record)
      ht_tally_add_many(&ht_handoffs, owner->id, freer->record->id, run.blocks, run.szB);
}

void ht_account_allocate(HtThread* thread, HtSiteId site, uintptr_t address, uint64_t szB)
{
   allocate(thread, site, address, (HtBlockRun){1, szB, 0});
}

void ht_account_free(HtThread* freer, HtSiteId site, uintptr_t address, uint64_t szB)
{
   release(freer, site, address, (HtBlockRun){1, szB, 0});
}

void ht_account_allocate_run(HtThread* thread, HtSiteId site, uintptr_t address, HtBlockRun run)
{
   allocate(thread, site, address, run);
}

void ht_account_free_run(HtThread* freer, HtSiteId site, uintptr_t address, HtBlockRun run)
{
   release(freer, site, address, run);
}

void ht_account_adjust(HtSiteId number, int64_t change)
{
   if (!ht_is_counted(number))
      return;
   HtSite* site = ht_site(number);
   change_live(number, site, ht_record(site->record), (uint64_t)change);
   raise_peaks(ht_record(site->record));
}

HtSiteId ht_account_retag_run(HtSiteId old_number, HtTag tag, uintptr_t address, HtBlockRun run)
{
   HtSite* old = ht_site(old_number);
   if (!ht_is_counted(old_number) || old->tag == tag)
      return old_number;
   uint64_t live_bytes = live_bytes_of(run);
   HtSiteId number = ht_forks.n > 0 ? ht_own_retag(old_number, tag, run.szB, live_bytes)
                                    : ht_site_for(old->record, old->stack, tag, run.szB);
   HtSite* site = ht_site(number);

   if (old->of_process.stamp == HT_UNSTAMPED)
      ht_phases_move_block(old_number, number, live_bytes);
   ht_share_move(old->of_process, &site->of_process, ht_process_maxima.phase, site->live_bytes,
                 live_bytes);
   ht_share_move(old->of_thread, &site->of_thread, ht_record(old->record)->maxima.phase,
                 site->live_bytes, live_bytes);
   old->allocs -= run.blocks;
   old->allocated_bytes -= run.blocks * run.szB;
   old->live_bytes -= live_bytes;
   count_allocation(site, run);
   site->live_bytes += live_bytes;
   ht_mark(&ht_sites.changed, old_number);
   ht_mark(&ht_sites.changed, number);

   HtThread* allocator = ht_thread_with_latest(address, old_number);
   if (allocator)
      ht_thread_set_latest(allocator, address, number);
   return number;
}

HtSiteId ht_account_retag(HtSiteId site, HtTag tag, uintptr_t address, uint64_t szB)
{
   return ht_account_retag_run(site, tag, address, (HtBlockRun){1, szB, 0});
}

uint64_t ht_peak_bytes(void)
{
   return peak_bytes;
}

uint64_t ht_peak_time_us(void)
{
   return peak_time_us;
}

uint32_t ht_time_bucket(uint64_t duration_us)
{
   uint32_t bucket = 0;
   for (; duration_us >= 10; duration_us /= 10)
      bucket++;
   return bucket;
}
