/* The one table of counters, which every writer loops over, and their values for a site.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_MODEL_COUNTERS_H
#define HT_MODEL_COUNTERS_H

#include "engine/host/blocks.h"
#include "engine/host/port.h"

/* In the order of the callgrind events. */
typedef enum {
   HT_PEAK_BYTES,
   HT_THREAD_PEAK_BYTES,
   HT_LIVE_BYTES,
   HT_LIVE_BLOCKS,
   HT_ALLOCATED_BYTES,
   HT_ALLOCS,
   HT_FREED_BYTES,
   HT_FREES,
   HT_TEMPORARY,
   /* The rest are gauges: measured or kept outside the accounting, in side arrays. */
   HT_MAPPED_BYTES,
   HT_RESIDENT_BYTES,
   HT_PINNED_BYTES,
   HT_PINNED_PAGE_BYTES,    /* of those, in wholly free pages */
   HT_PINNED_PADDING_BYTES, /* and in the blocks' own headers and rounding */
   HT_LIVE_PAGES,
   HT_LOST_BYTES, /* definitely plus indirectly */
   HT_LOST_BLOCKS,
   HT_INDIRECTLY_LOST_BYTES,
   HT_INDIRECTLY_LOST_BLOCKS,
   HT_POSSIBLY_LOST_BYTES,
   HT_POSSIBLY_LOST_BLOCKS,
   HT_REACHABLE_BYTES,
   HT_REACHABLE_BLOCKS,
   HT_SUPPRESSED_BYTES,
   HT_SUPPRESSED_BLOCKS,
   /* These gauges count the kernel's events and time, and only rise. */
   HT_FAULTS,
   HT_REPEATED_FAULTS,
   HT_OTHER_FAULTS,
   HT_KERNEL_TIME_US,
   HT_N_COUNTERS,
   HT_FIRST_IN_SNAPSHOTS = HT_LIVE_BYTES, /* snapshots leave the two peaks out */
   HT_FIRST_GAUGE = HT_MAPPED_BYTES
} HtCounter;

/* What only some runs record. */
typedef enum {
   HT_ALWAYS,
   HT_EVERY_BLOCK, /* on unless the run samples */
   HT_LEAK_CHECK,  /* from the first search on */
   HT_LIFETIMES,
   HT_RESIDENT,
   HT_PAGES_AS_HEAP,
   HT_PINNED,
   HT_LOCALITY,
   HT_KERNEL,
   HT_N_FEATURES
} HtFeature;

typedef struct {
   const char* key;   /* in JSON */
   const char* name;  /* for people */
   const char* unit;  /* "bytes", "blocks", "pages", "faults" or "microseconds" */
   const char* event; /* in callgrind */
   HtFeature feature; /* a file has the counter if it has the feature */
} HtCounterInfo;

extern const HtCounterInfo ht_counters[HT_N_COUNTERS];

void ht_feature_turn_on(HtFeature feature);
void ht_feature_turn_off(HtFeature feature);
bool ht_feature_is_on(HtFeature feature);
/* The feature's name in the file's header, or NULL if it has none. */
const char* ht_feature_name(HtFeature feature);

typedef struct {
   uint64_t of[HT_N_COUNTERS];
} HtCounts;

HtCounts ht_site_counts(HtSiteId site);
/* The sum of each record's sites, by HtRecordId. The caller gives the array to ht_free. */
HtCounts* ht_counts_by_record(void);
void ht_counts_add(HtCounts* sum, const HtCounts* counts);

/* Changes a site's gauge. It does nothing for the two sites that aren't counted. */
void ht_gauge_add(HtCounter gauge, HtSiteId site, int64_t change);
/* Sets a gauge to 0 for every site, before it is measured anew. */
void ht_gauge_clear(HtCounter gauge);

/* Asserts that sites, records and the process agree, in time linear in their number. */
void ht_counts_check(void);

#endif
