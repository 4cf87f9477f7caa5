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

static __attribute__((noinline)) HtSiteId add_site(const HtSiteKey* key)
{
   const uint32_t number = new_site();
   *ht_site(number) = (HtSite){.record = key->record,
                               .size_bucket = key->size_bucket,
                               .stack = key->stack,
                               .tag = key->tag,
                               .block_szB = HT_MIXED_SIZES};
   ht_index_add(&ht_sites.by_key, key->hash, number);
   return number;
}

HtSiteId ht_site_by_key(const HtSiteKey* key)
{
   for (HtProbe probe = ht_index_probe(&ht_sites.by_key, key->hash); ht_index_next(&probe);) {
      const HtSite* site = ht_site(probe.number);
      if (site->stack == key->stack && site->record == key->record &&
          site->size_bucket == key->size_bucket && site->tag == key->tag)
         return probe.number;
   }
   return add_site(key);
}
