/* Finding and making sites.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "model/sites.h"

struct HtSites ht_sites;
static HtIndex by_key;

static uint32_t new_site(void)
{
   enum { LINE_szB = 64 };
   if (ht_sites.count % HT_SITES_PER_CHUNK == 0) {
      char* chunk = ht_alloc("ht.sites", HT_SITES_PER_CHUNK * sizeof(HtSite) + LINE_szB);
      *ht_push(ht_sites.chunks) = (void*)(chunk + -(uintptr_t)chunk % LINE_szB);
   }
   ht_marks_admit(&ht_sites.changed, ht_sites.count);
   return ht_sites.count++;
}

void ht_sites_init(void)
{
   while (!ht_is_counted(ht_sites.count))
      ht_site(new_site())->block_szB = HT_MIXED_SIZES;
}

/* Up to 16 bytes, up to 32, up to 64, and so on. */
static uint32_t size_bucket_of(uint64_t szB)
{
   return 60 - (uint32_t)__builtin_clzll((szB - (szB != 0)) | 15);
}

uint32_t ht_site_for(uint32_t row, uint32_t stack, HtTag tag, uint64_t szB)
{
   uint32_t bucket = size_bucket_of(szB);
   /* A stack's buckets lie side by side in the index, since they are often used together. */
   uint32_t hash = ht_hash((uint64_t)row << 32 | stack, tag) + bucket;
   for (HtProbe probe = ht_index_probe(&by_key, hash); ht_index_next(&probe);) {
      const HtSite* site = ht_site(probe.number);
      ht_site_prefetch(site);
      if (site->stack == stack && site->row == row && site->size_bucket == bucket &&
          site->tag == tag)
         return probe.number;
   }
   uint32_t number = new_site();
   *ht_site(number) = (HtSite){
      .row = row, .size_bucket = bucket, .stack = stack, .tag = tag, .block_szB = HT_MIXED_SIZES};
   ht_index_add(&by_key, hash, number);
   return number;
}
