/* Random blocks through three forks. After each step, a child's own peak, its sites' shares and its
 * timeline must equal what a plain list of the blocks gives.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/accounting.h"
#include "engine/model/forks.h"

#include <stdio.h>
#include <stdlib.h>

enum { BLOCKS = 40, STACKS = 4, STEPS = 3000, FORKS = 3 };

static struct {
   HtSiteId site;
   uint32_t stack, depth;
   uint64_t szB; /* 0 if free */
} blocks[BLOCKS];

static uint64_t peak, at_peak[STACKS];
static struct {
   uint64_t time_us, own;
} levels[STEPS];

static void step(uint32_t depth)
{
   const uintptr_t i = (uintptr_t)rand() % BLOCKS, address = 16 * (i + 1);
   if (blocks[i].szB == 0) {
      blocks[i].szB = 1 + (uint64_t)rand() % 100;
      blocks[i].stack = (uint32_t)rand() % STACKS;
      blocks[i].depth = depth;
      blocks[i].site = ht_site_for(0, blocks[i].stack, 0, blocks[i].szB);
      ht_account_allocate(&ht_threads[0], blocks[i].site, address, blocks[i].szB);
   } else if (rand() % 4 == 0) {
      blocks[i].site = ht_account_retag(blocks[i].site, (HtTag)rand() % 3, address, blocks[i].szB);
   } else if (blocks[i].depth == depth || rand() % 50 == 0) {
      ht_account_free(&ht_threads[0], blocks[i].site, address, blocks[i].szB);
      blocks[i].szB = 0;
   }
}

/* Returns the own live bytes. */
static uint64_t check_peak(uint32_t depth)
{
   uint64_t own = 0, by_stack[STACKS] = {0}, shares[STACKS] = {0};
   for (size_t i = 0; i < BLOCKS; i++) {
      ht_assert(!blocks[i].szB || ht_site_inherited(blocks[i].site) == depth - blocks[i].depth);
      const uint64_t szB = blocks[i].depth == depth ? blocks[i].szB : 0;
      own += szB;
      by_stack[blocks[i].stack] += szB;
   }
   if (own > peak) {
      peak = own;
      ht_memmove(at_peak, by_stack, sizeof at_peak);
   }
   for (HtSiteId site = 0; site < ht_site_count(); site++) {
      ht_assert(ht_own_shares(site).peak_bytes == ht_own_shares(site).thread_peak_bytes);
      shares[ht_site(site)->stack] += ht_own_shares(site).peak_bytes;
   }
   ht_assert(ht_own_peak_bytes() == peak && ht_memcmp(shares, at_peak, sizeof shares) == 0);
   return own;
}

static void check_bins(void)
{
   size_t next = 0;
   uint64_t level = 0;
   for (uint32_t number = 0; number < ht_own_bin_count(); number++) {
      const HtOwnBin* bin = ht_own_bin(number);
      uint64_t high = level, low = level;
      for (; next < STEPS && levels[next].time_us < bin->start_us + ht_own_bin_width_us(); next++) {
         level = levels[next].own;
         high = HT_MAX(high, level);
         low = HT_MIN(low, level);
      }
      ht_assert(bin->high == high && bin->low == low && bin->end == level);
   }
   ht_assert(ht_own_bin(ht_own_bin_count() - 1)->inherited == ht_timeline.live_bytes - level);
}

int main(int argc, char** argv)
{
   srand(argc > 1 ? (unsigned)atoi(argv[1]) : 0);
   ht_sites_init();
   ht_threads_init(1, 1);
   ht_thread_start(&ht_threads[0], NULL, 0);
   for (size_t i = 0; i < STEPS; i++)
      step(0);
   for (uint32_t depth = 1; depth <= FORKS; depth++) {
      ht_forks_add(depth, 0);
      peak = 0;
      ht_memset(at_peak, 0, sizeof at_peak);
      for (size_t i = 0; i < STEPS; i++) {
         ht_timeline_advance(ht_timeline.now_us + (uint64_t)rand() % 200);
         step(depth);
         levels[i].time_us = ht_timeline.now_us;
         levels[i].own = check_peak(depth);
      }
      check_bins();
   }
   puts("own blocks agree");
   return 0;
}
