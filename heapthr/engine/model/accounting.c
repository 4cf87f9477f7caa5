/* The accounting rules.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/accounting.h"

#include "engine/model/counters.h"

HtTally ht_handoffs, ht_lifetimes, ht_ages;

static uint64_t peak_bytes, peak_time_us;

static inline void save_share(uint64_t* share, uint64_t* stamp, uint64_t peak, uint64_t live_bytes)
{
   if (*stamp != peak) {
      *stamp = peak;
      *share = live_bytes;
   }
}

/* `change` is in two's complement. */
static inline void change_live(uint32_t number, HtSite* site, HtRow* row, uint64_t change)
{
   save_share(&site->peak_bytes, &site->peak_stamp, peak_bytes, site->live_bytes);
   save_share(&site->thread_peak_bytes, &site->thread_peak_stamp, row->peak_bytes,
              site->live_bytes);
   site->live_bytes += change;
   ht_track_change(&row->track, change);
   ht_mark(&ht_sites.changed, number);
}

static inline void raise_peaks(HtRow* row)
{
   if (row->track.live_bytes > row->peak_bytes) {
      row->peak_bytes = row->track.live_bytes;
      row->peak_time_us = ht_timeline.now_us;
   }
   if (ht_timeline.live_bytes > peak_bytes) {
      peak_bytes = ht_timeline.live_bytes;
      peak_time_us = ht_timeline.now_us;
   }
}

static inline void count_allocation(HtSite* site, HtLot lot)
{
   bool one_size = site->allocs == 0 ? lot.szB < HT_MIXED_SIZES : lot.szB == site->block_szB;
   site->block_szB = one_size ? (uint32_t)lot.szB : HT_MIXED_SIZES;
   site->allocs += lot.blocks;
   site->allocated_bytes += lot.blocks * lot.szB;
}

static inline uint64_t live_bytes_of(HtLot lot)
{
   return lot.blocks * lot.szB - lot.taken_szB;
}

static inline __attribute__((always_inline)) void allocate(HtThread* thread, uint32_t number,
                                                           uintptr_t address, HtLot lot)
{
   ht_thread_set_latest(thread, ht_is_counted(number) ? address : 0, number);
   if (!ht_is_counted(number))
      return;
   HtSite* site = ht_site(number);
   count_allocation(site, lot);
   change_live(number, site, thread->row, live_bytes_of(lot));
   raise_peaks(thread->row);
}

static inline __attribute__((always_inline)) void release(HtThread* freer, uint32_t number,
                                                          uintptr_t address, HtLot lot)
{
   if (!ht_is_counted(number))
      return;
   HtSite* site = ht_site(number);
   HtRow* owner = ht_row(site->row);
   site->frees += lot.blocks;
   site->freed_bytes += lot.blocks * lot.szB;
   change_live(number, site, owner, -live_bytes_of(lot));

   HtThread* allocator = ht_thread_with_latest(address, number);
   if (allocator) {
      site->temporary += allocator == freer ? lot.blocks : 0;
      ht_thread_set_latest(allocator, 0, 0);
   }
   if (owner != freer->row)
      ht_tally_add_many(&ht_handoffs, owner->index, freer->row->index, lot.blocks, lot.szB);
}

void ht_account_allocate(HtThread* thread, uint32_t site, uintptr_t address, uint64_t szB)
{
   allocate(thread, site, address, (HtLot){1, szB, 0});
}

void ht_account_free(HtThread* freer, uint32_t site, uintptr_t address, uint64_t szB)
{
   release(freer, site, address, (HtLot){1, szB, 0});
}

void ht_account_allocate_lot(HtThread* thread, uint32_t site, uintptr_t address, HtLot lot)
{
   allocate(thread, site, address, lot);
}

void ht_account_free_lot(HtThread* freer, uint32_t site, uintptr_t address, HtLot lot)
{
   release(freer, site, address, lot);
}

void ht_account_adjust(uint32_t number, int64_t change)
{
   if (!ht_is_counted(number))
      return;
   HtSite* site = ht_site(number);
   change_live(number, site, ht_row(site->row), (uint64_t)change);
   raise_peaks(ht_row(site->row));
}

/* Readies the new site's share of one peak for a block that is about to move to it. */
static void move_share(uint64_t old_stamp, uint64_t* share, uint64_t* stamp, uint64_t peak,
                       uint64_t live_bytes, uint64_t szB)
{
   bool block_was_in_peak = old_stamp != peak;
   save_share(share, stamp, peak, live_bytes);
   if (block_was_in_peak)
      *share += szB;
}

uint32_t ht_account_retag_lot(uint32_t old_number, HtTag tag, uintptr_t address, HtLot lot)
{
   HtSite* old = ht_site(old_number);
   if (!ht_is_counted(old_number) || old->tag == tag)
      return old_number;
   uint32_t number = ht_site_for(old->row, old->stack, tag, lot.szB);
   HtSite* site = ht_site(number);
   uint64_t live_bytes = live_bytes_of(lot);

   move_share(old->peak_stamp, &site->peak_bytes, &site->peak_stamp, peak_bytes, site->live_bytes,
              live_bytes);
   move_share(old->thread_peak_stamp, &site->thread_peak_bytes, &site->thread_peak_stamp,
              ht_row(old->row)->peak_bytes, site->live_bytes, live_bytes);
   old->allocs -= lot.blocks;
   old->allocated_bytes -= lot.blocks * lot.szB;
   old->live_bytes -= live_bytes;
   count_allocation(site, lot);
   site->live_bytes += live_bytes;
   ht_mark(&ht_sites.changed, old_number);
   ht_mark(&ht_sites.changed, number);

   HtThread* allocator = ht_thread_with_latest(address, old_number);
   if (allocator)
      ht_thread_set_latest(allocator, address, number);
   return number;
}

uint32_t ht_account_retag(uint32_t site, HtTag tag, uintptr_t address, uint64_t szB)
{
   return ht_account_retag_lot(site, tag, address, (HtLot){1, szB, 0});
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

void ht_account_check(void)
{
   HtCounts* rows = ht_counts_by_row();
   uint64_t live_sum = 0, peak_sum = 0;
   for (uint32_t i = 0; i < ht_row_count(); i++) {
      const uint64_t* sums = rows[i].of;
      ht_assert(sums[HT_LIVE_BYTES] == ht_row(i)->track.live_bytes);
      ht_assert(sums[HT_THREAD_PEAK_BYTES] == ht_row(i)->peak_bytes);
      ht_assert(sums[HT_TEMPORARY] <= sums[HT_FREES] && sums[HT_FREES] <= sums[HT_ALLOCS]);
      live_sum += sums[HT_LIVE_BYTES];
      peak_sum += sums[HT_PEAK_BYTES];
   }
   ht_free(rows);
   ht_assert(live_sum == ht_timeline.live_bytes && peak_sum == peak_bytes);
}
