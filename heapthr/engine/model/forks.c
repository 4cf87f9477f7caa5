/* Sites' shares of the own peaks lie in a side array, which only a forked child pays for.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/forks.h"

#include "engine/model/counters.h"

enum { FIRST_WIDTH_US = 16 };

/* Of the threads that were there before the fork, only the one that forked, `survivor`, allocates.
 * For the others, and for new threads, the ordinary share of the thread's peak is right. */
typedef struct {
   HtShare of_process, of_survivor;
} Shares;

typedef struct {
   uint64_t live_bytes, peak_bytes;
} Level;

struct HtForks ht_forks;

/* By site: how many forks had led to the process that allocated its blocks. A site past the end is
 * this process's own. */
static HT_VECTOR(uint32_t) depths;

static struct Own {
   HtSiteId first_site;
   HT_VECTOR(Shares) shares; /* from `first_site` on */
   HtIndex retagged;         /* the sites that inherited blocks were moved to */
   HtRecordId survivor;
   Level process, of_survivor;
   uint64_t peak_time_us, inherited_bytes;
   HtOwnBin* bins;
   uint32_t n_bins;
   uint64_t width_us, bin_end_us;
} own;

static void extend_depths(void)
{
   while (depths.n < ht_site_count())
      *ht_push(depths) = (uint32_t)ht_forks.n;
}

void ht_forks_add(uint32_t parent_pid, HtRecordId survivor)
{
   extend_depths();
   *ht_push(ht_forks) = (HtFork){parent_pid, ht_timeline.now_us, survivor};
   ht_sites_forget_keys();
   ht_free(own.shares.at);
   ht_free(own.retagged.slots);
   own = (struct Own){.first_site = ht_site_count(),
                      .survivor = survivor,
                      .peak_time_us = ht_timeline.now_us,
                      .inherited_bytes = ht_timeline.live_bytes,
                      .bins = own.bins ?: ht_alloc("ht.forks", HT_TIMELINE_BINS * sizeof(HtOwnBin)),
                      .width_us = FIRST_WIDTH_US};
}

uint32_t ht_site_inherited(HtSiteId site)
{
   return site < depths.n ? (uint32_t)ht_forks.n - depths.at[site] : 0;
}

/*--- The timeline ---*/

/* Bins count from the fork. */
static uint64_t bin_start_us(uint64_t time_us)
{
   const uint64_t fork_us = ht_forks.at[ht_forks.n - 1].time_us;
   return fork_us + ((time_us - fork_us) & -own.width_us);
}

static void double_width(void)
{
   uint32_t kept = 0;
   own.width_us *= 2;
   for (uint32_t i = 0; i < own.n_bins; i++) {
      HtOwnBin bin = own.bins[i];
      bin.start_us = bin_start_us(bin.start_us);
      if (kept > 0 && own.bins[kept - 1].start_us == bin.start_us) {
         kept--;
         bin.high = HT_MAX(bin.high, own.bins[kept].high);
         bin.low = HT_MIN(bin.low, own.bins[kept].low);
      }
      own.bins[kept++] = bin;
   }
   own.n_bins = kept;
}

static __attribute__((noinline)) void open_bin(void)
{
   while (own.n_bins == HT_TIMELINE_BINS)
      double_width();
   const uint64_t start_us = bin_start_us(ht_timeline.now_us), level = own.process.live_bytes;
   if (own.n_bins == 0 || own.bins[own.n_bins - 1].start_us != start_us)
      own.bins[own.n_bins++] = (HtOwnBin){start_us, level, level, level, own.inherited_bytes};
   own.bin_end_us = start_us + own.width_us;
}

/*--- Changes ---*/

static inline Shares* shares_of(HtSiteId site)
{
   while (HT_UNLIKELY(own.shares.n <= site - own.first_site))
      *ht_push(own.shares) = (Shares){{0, 0}, {0, 0}};
   return &own.shares.at[site - own.first_site];
}

/* Returns whether that made a new peak. */
static inline bool change_level(Level* level, HtShare* share, const HtSite* site, uint64_t change)
{
   ht_share_save(share, level->peak_bytes, site->live_bytes);
   level->live_bytes += change;
   if (level->live_bytes <= level->peak_bytes)
      return false;
   level->peak_bytes = level->live_bytes;
   return true;
}

void ht_own_change(HtSiteId number, uint64_t change)
{
   if (HT_UNLIKELY(ht_timeline.now_us >= own.bin_end_us))
      open_bin();
   HtOwnBin* bin = &own.bins[own.n_bins - 1];
   if (ht_site_inherited(number)) {
      bin->inherited = own.inherited_bytes += change;
      return;
   }
   const HtSite* site = ht_site(number);
   Shares* shares = shares_of(number);
   if (change_level(&own.process, &shares->of_process, site, change))
      own.peak_time_us = ht_timeline.now_us;
   if (site->record == own.survivor)
      change_level(&own.of_survivor, &shares->of_survivor, site, change);
   bin->end = own.process.live_bytes;
   bin->high = HT_MAX(bin->high, bin->end);
   bin->low = HT_MIN(bin->low, bin->end);
}

static HtSiteId inherited_site_for(const HtSiteKey* key, uint32_t depth)
{
   for (HtProbe probe = ht_index_probe(&own.retagged, key->hash); ht_index_next(&probe);)
      if (ht_site_has_key(ht_site(probe.number), key) && depths.at[probe.number] == depth)
         return probe.number;
   const HtSiteId number = ht_site_add(key, &own.retagged);
   extend_depths();
   depths.at[number] = depth;
   return number;
}

HtSiteId ht_own_retag(HtSiteId old, HtTag tag, uint64_t szB, uint64_t live_bytes)
{
   const HtSiteKey key = ht_site_key(ht_site(old)->record, ht_site(old)->stack, tag, szB);
   if (ht_site_inherited(old))
      return inherited_site_for(&key, depths.at[old]);
   const HtSiteId number = ht_site_by_key(&key);
   const Shares from = *shares_of(old);
   Shares* to = shares_of(number);
   const uint64_t to_live_bytes = ht_site(number)->live_bytes;
   ht_share_move(from.of_process, &to->of_process, own.process.peak_bytes, to_live_bytes,
                 live_bytes);
   ht_share_move(from.of_survivor, &to->of_survivor, own.of_survivor.peak_bytes, to_live_bytes,
                 live_bytes);
   return number;
}

/*--- Figures ---*/

HtOwnShares ht_own_shares(HtSiteId number)
{
   if (ht_site_inherited(number))
      return (HtOwnShares){0, 0};
   const HtSite* site = ht_site(number);
   const Shares* shares = shares_of(number);
   return (HtOwnShares){
      ht_share_of(shares->of_process, own.process.peak_bytes, site->live_bytes),
      site->record == own.survivor
         ? ht_share_of(shares->of_survivor, own.of_survivor.peak_bytes, site->live_bytes)
         : ht_site_counts(number).of[HT_THREAD_PEAK_BYTES]};
}

uint64_t ht_own_peak_bytes(void)
{
   return own.process.peak_bytes;
}

uint64_t ht_own_peak_time_us(void)
{
   return own.peak_time_us;
}

uint32_t ht_own_bin_count(void)
{
   return own.n_bins;
}

const HtOwnBin* ht_own_bin(uint32_t number)
{
   return &own.bins[number];
}

uint64_t ht_own_bin_width_us(void)
{
   return own.width_us;
}
