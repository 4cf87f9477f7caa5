/* The table of counters, and the side arrays of the gauges.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/counters.h"

#include "engine/model/accounting.h"
#include "engine/model/phases.h"

/* clang-format off */
const HtCounterInfo ht_counters[HT_N_COUNTERS] = {
   {"peak_bytes",             "Bytes at the peak",            "bytes",  "Peak",            HT_ALWAYS},
   {"thread_peak_bytes",      "Bytes at the thread's peak",   "bytes",  "ThreadPeak",      HT_ALWAYS},
   {"live_bytes",             "Live bytes",                   "bytes",  "Live",            HT_ALWAYS},
   {"live_blocks",            "Live blocks",                  "blocks", "LiveBlocks",      HT_ALWAYS},
   {"allocated_bytes",        "Allocated bytes",              "bytes",  "Allocated",       HT_ALWAYS},
   {"allocs",                 "Allocations",                  "blocks", "Allocs",          HT_ALWAYS},
   {"freed_bytes",            "Freed bytes",                  "bytes",  "Freed",           HT_ALWAYS},
   {"frees",                  "Frees",                        "blocks", "Frees",           HT_ALWAYS},
   {"temporary",              "Temporary blocks",             "blocks", "Temporary",       HT_EVERY_BLOCK},
   {"mapped_bytes",           "Bytes mapped outside malloc",  "bytes",  "Mapped",          HT_ALWAYS},
   {"resident_bytes",         "Resident bytes",               "bytes",  "Resident",        HT_RESIDENT},
   {"pinned_bytes",           "Pinned bytes",                 "bytes",  "Pinned",          HT_PINNED},
   {"pinned_page_bytes",      "Pinned bytes in free pages",   "bytes",  "PinnedPages",     HT_PINNED},
   {"pinned_padding_bytes",   "Pinned bytes in padding",      "bytes",  "PinnedPadding",   HT_PINNED},
   {"live_pages",             "Pages with live blocks",       "pages",  "LivePages",       HT_LOCALITY},
   {"lost_bytes",             "Lost bytes",                   "bytes",  "Lost",            HT_LEAK_CHECK},
   {"lost_blocks",            "Lost blocks",                  "blocks", "LostBlocks",      HT_LEAK_CHECK},
   {"indirectly_lost_bytes",  "Indirectly lost bytes",        "bytes",  "Indirect",        HT_LEAK_CHECK},
   {"indirectly_lost_blocks", "Indirectly lost blocks",       "blocks", "IndirectBlocks",  HT_LEAK_CHECK},
   {"possibly_lost_bytes",    "Possibly lost bytes",          "bytes",  "Possible",        HT_LEAK_CHECK},
   {"possibly_lost_blocks",   "Possibly lost blocks",         "blocks", "PossibleBlocks",  HT_LEAK_CHECK},
   {"reachable_bytes",        "Reachable bytes",              "bytes",  "Reachable",       HT_LEAK_CHECK},
   {"reachable_blocks",       "Reachable blocks",             "blocks", "ReachableBlocks", HT_LEAK_CHECK},
   {"suppressed_bytes",       "Suppressed bytes",             "bytes",  "Suppressed",      HT_LEAK_CHECK},
   {"suppressed_blocks",      "Suppressed blocks",            "blocks", "SuppressedBlocks", HT_LEAK_CHECK},
   {"faults",                 "Page faults",                  "faults", "Faults",          HT_KERNEL},
   {"repeated_faults",        "Repeated page faults",         "faults", "RepeatedFaults",  HT_KERNEL},
   {"other_faults",           "Page faults in no block",      "faults", "OtherFaults",     HT_KERNEL},
   {"kernel_time_us",         "Kernel microseconds",    "microseconds", "KernelTime",      HT_KERNEL},
};
/* clang-format on */

static bool features[HT_N_FEATURES] = {[HT_ALWAYS] = true, [HT_EVERY_BLOCK] = true};

/* By site. A site past the end has 0. */
typedef HT_VECTOR(uint64_t) Gauge;
static Gauge gauges[HT_N_COUNTERS];
static int last_gauge_used;

void ht_feature_turn_on(HtFeature feature)
{
   features[feature] = true;
}

void ht_feature_turn_off(HtFeature feature)
{
   features[feature] = false;
}

bool ht_feature_is_on(HtFeature feature)
{
   return features[feature];
}

const char* ht_feature_name(HtFeature feature)
{
   static const char* const names[HT_N_FEATURES] = {NULL,        NULL,       "leak-check",
                                                    "lifetimes", "resident", "pages-as-heap",
                                                    "pinned",    "locality", "kernel"};
   return names[feature];
}

HtCounts ht_site_counts(uint32_t number)
{
   const HtSite* site = ht_site(number);
   const HtShares shares = ht_shares_in_run(number);
   HtCounts counts = {{
      [HT_PEAK_BYTES] = shares.of_process,
      [HT_THREAD_PEAK_BYTES] = shares.of_thread,
      [HT_LIVE_BYTES] = site->live_bytes,
      [HT_LIVE_BLOCKS] = site->allocs - site->frees,
      [HT_ALLOCATED_BYTES] = site->allocated_bytes,
      [HT_ALLOCS] = site->allocs,
      [HT_FREED_BYTES] = site->freed_bytes,
      [HT_FREES] = site->frees,
      [HT_TEMPORARY] = site->temporary,
   }};
   for (int gauge = HT_FIRST_GAUGE; gauge <= last_gauge_used; gauge++)
      if (number < gauges[gauge].n)
         counts.of[gauge] = gauges[gauge].at[number];
   return counts;
}

void ht_counts_add(HtCounts* sum, const HtCounts* counts)
{
   for (int counter = 0; counter < HT_N_COUNTERS; counter++)
      sum->of[counter] += counts->of[counter];
}

HtCounts* ht_counts_by_record(void)
{
   HtCounts* records = ht_alloc("ht.row_counts", ht_record_count() * sizeof *records);
   for (HtSiteId site = 0; site < ht_site_count(); site++) {
      HtCounts counts = ht_site_counts(site);
      ht_counts_add(&records[ht_site(site)->record], &counts);
   }
   return records;
}

void ht_gauge_add(HtCounter gauge, HtSiteId site, int64_t change)
{
   ht_assert(gauge >= HT_FIRST_GAUGE);
   if (!ht_is_counted(site) || change == 0)
      return;
   if ((int)gauge > last_gauge_used)
      last_gauge_used = (int)gauge;
   while (gauges[gauge].n <= site)
      *ht_push(gauges[gauge]) = 0;
   gauges[gauge].at[site] += (uint64_t)change;
   ht_mark(&ht_sites.changed, site);
}

void ht_gauge_clear(HtCounter gauge)
{
   for (HtSiteId site = 0; site < gauges[gauge].n; site++)
      ht_gauge_add(gauge, site, -(int64_t)gauges[gauge].at[site]);
}

void ht_counts_check(void)
{
   HtCounts* records = ht_counts_by_record();
   uint64_t live_sum = 0, peak_sum = 0;
   for (uint32_t i = 0; i < ht_record_count(); i++) {
      const uint64_t* sums = records[i].of;
      ht_assert(sums[HT_LIVE_BYTES] == ht_record(i)->series.live_bytes);
      ht_assert(sums[HT_THREAD_PEAK_BYTES] == ht_record(i)->peak_bytes);
      ht_assert(sums[HT_TEMPORARY] <= sums[HT_FREES] && sums[HT_FREES] <= sums[HT_ALLOCS]);
      live_sum += sums[HT_LIVE_BYTES];
      peak_sum += sums[HT_PEAK_BYTES];
   }
   ht_free(records);
   ht_assert(live_sum == ht_timeline.live_bytes && peak_sum == ht_peak_bytes());
}
