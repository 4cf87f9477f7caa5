/* Finding and making sites.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/sites.h"

struct HtSites ht_sites;

static HtSiteId new_site(void)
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

__attribute__((noinline)) HtSiteId ht_site_add(const HtSiteKey* key, HtIndex* index)
{
   const uint32_t number = new_site();
   *ht_site(number) = (HtSite){.record = key->record,
                               .size_bucket = key->size_bucket,
                               .stack = key->stack,
                               .tag = key->tag,
                               .block_szB = HT_MIXED_SIZES};
   ht_index_add(index, key->hash, number);
   return number;
}

HtSiteId ht_site_by_key(const HtSiteKey* key)
{
   for (HtProbe probe = ht_index_probe(&ht_sites.by_key, key->hash); ht_index_next(&probe);)
      if (ht_site_has_key(ht_site(probe.number), key))
         return probe.number;
   return ht_site_add(key, &ht_sites.by_key);
}

void ht_sites_forget_keys(void)
{
   ht_free(ht_sites.by_key.slots);
   ht_sites.by_key = (HtIndex){0};
}
