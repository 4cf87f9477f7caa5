/* The table of sites. A site is what blocks are charged to: there is one for each thread record,
 * stack, tag and size bucket that has allocated.
 *
 * The bucket is part of the key so that every counter, in every window, is also known by size.
 * Only accounting.c changes a site's counts; read them through counters.h.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_MODEL_SITES_H
#define HT_MODEL_SITES_H

#include "engine/host/blocks.h"
#include "engine/host/memory.h"
#include "engine/host/symbols.h"
#include "engine/model/containers.h"
#include "engine/model/shares.h"
#include "engine/model/tags.h"

/* Two sites take the blocks that are not counted, and their counters stay 0. HT_UNCOUNTED has those
 * allocated while collection was off, which count once they are resized. HT_FILTERED has those
 * that --ignore-fn left out, which never do. */
enum { HT_UNCOUNTED, HT_FILTERED };

static inline bool ht_is_counted(HtSiteId site)
{
   return site > HT_FILTERED;
}

/* A `block_szB` that stands for blocks of several sizes, or of one that doesn't fit. */
#define HT_MIXED_SIZES UINT32_MAX

typedef struct {
   HtRecordId record : 26;
   uint32_t size_bucket : 6;
   HtStack stack;
   HtTag tag;
   uint32_t block_szB;  /* of every one of its blocks, or HT_MIXED_SIZES */
   uint64_t live_bytes; /* allocated less freed, less what pool pieces have taken over */
   /* Its shares of the process's peak and of its thread's, in the current phase. phases.h has the
    * run's. */
   HtShare of_process, of_thread;
   uint64_t allocs, allocated_bytes, frees, freed_bytes, temporary;
} HtSite;

enum { HT_SITES_PER_CHUNK = 1024 };

/* Sites never move. This is public only so that the functions below can be inlined. */
extern struct HtSites {
   HT_VECTOR(HtSite*) chunks;
   HtIndex by_key;
   HtMarks changed; /* since the last snapshot */
   uint32_t count;
} ht_sites;

void ht_sites_init(void);

typedef struct {
   HtRecordId record;
   HtStack stack;
   HtTag tag;
   uint32_t size_bucket; /* up to 16 bytes, up to 32, up to 64, and so on */
   uint32_t hash;
} HtSiteKey;

static inline HtSiteKey ht_site_key(HtRecordId record, HtStack stack, HtTag tag, uint64_t szB)
{
   const uint32_t bucket = 60 - (uint32_t)__builtin_clzll((szB - (szB != 0)) | 15);
   /* A stack's buckets lie side by side in the index, since they are often used together. */
   return (HtSiteKey){record, stack, tag, bucket,
                      ht_hash((uint64_t)record << 32 | stack, tag) + bucket};
}

static inline bool ht_site_has_key(const HtSite* site, const HtSiteKey* key)
{
   return site->stack == key->stack && site->record == key->record &&
          site->size_bucket == key->size_bucket && site->tag == key->tag;
}

/* For forks.c. The first makes a site that only `index` finds. After the second, every key leads to
 * a new site. */
HtSiteId ht_site_add(const HtSiteKey* key, HtIndex* index);
void ht_sites_forget_keys(void);

/* These find or make a site. */
HtSiteId ht_site_by_key(const HtSiteKey* key);

static inline HtSiteId ht_site_for(HtRecordId record, HtStack stack, HtTag tag, uint64_t szB)
{
   const HtSiteKey key = ht_site_key(record, stack, tag, szB);
   return ht_site_by_key(&key);
}

static inline HtSite* ht_site(HtSiteId site)
{
   return &ht_sites.chunks.at[site / HT_SITES_PER_CHUNK][site % HT_SITES_PER_CHUNK];
}

/* A site lies in two cache lines. */
HT_PREFETCHER ht_site_prefetch(const HtSite* site)
{
   __builtin_prefetch(site, 1);
   __builtin_prefetch(&site->temporary, 1);
}

/* These two prefetch what ht_site_by_key will read: the index's slot, then the site. Leave time
 * between them, since the second reads that slot. */

HT_PREFETCHER ht_site_prefetch_index(const HtSiteKey* key)
{
   ht_index_prefetch(&ht_sites.by_key, key->hash);
}

HT_PREFETCHER ht_site_prefetch_by_key(const HtSiteKey* key)
{
   HtProbe probe = ht_index_probe(&ht_sites.by_key, key->hash);
   if (ht_index_next(&probe))
      ht_site_prefetch(ht_site(probe.number));
}

static inline uint32_t ht_site_count(void)
{
   return ht_sites.count;
}

#endif
