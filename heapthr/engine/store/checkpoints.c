/* The pause between checkpoints follows from what a write is expected to cost: what the last one
 * did, and more for each new site.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/store/checkpoints.h"

#include "engine/model/accounting.h"
#include "engine/model/counters.h"
#include "engine/model/settings.h"
#include "engine/model/sites.h"
#include "engine/model/snapshots.h"
#include "engine/model/threads.h"
#include "engine/store/output.h"

enum {
   LEAST_PAUSE_US = 1000000,
   PAUSE_PER_COST = 24, /* 4% of the time, which leaves room for a wrong guess */
   US_PER_NEW_SITE = 6,
   LEVEL_PART_OF_RUN = 8,
   LEAST_GROWTH_szB = 1000000,
   SLOW_FAILURE_US = 100000
};

static uint64_t next_look_us, written_activity;

uint64_t ht_checkpoints_expected_cost_us(void)
{
   const HtLastWrite* last = ht_output_last_write();
   return last->cost_us + (uint64_t)(ht_site_count() - last->n_sites) * US_PER_NEW_SITE;
}

static uint64_t due_us(void)
{
   return ht_output_last_write()->end_us +
          HT_MAX(LEAST_PAUSE_US, PAUSE_PER_COST * ht_checkpoints_expected_cost_us());
}

/* A number that changes when the profile does, other than by the passing of time. */
static uint64_t activity(void)
{
   uint64_t sum = 1;
   for (HtSiteId site = 0; site < ht_site_count(); site++) {
      const HtCounts counts = ht_site_counts(site);
      sum += counts.of[HT_ALLOCS] + counts.of[HT_FREES] + counts.of[HT_MAPPED_BYTES];
   }
   for (HtRecordId record = 0; record < ht_record_count(); record++)
      sum +=
         2 * ht_record(record)->n_threads - ht_record(record)->n_running + ht_record(record)->name;
   for (uint32_t snapshot = 0; snapshot < ht_snapshot_count(); snapshot++)
      sum += ht_snapshot(snapshot)->name;
   return sum;
}

void ht_checkpoints_written(bool stored)
{
   written_activity = stored ? activity() : 0;
}

bool ht_checkpoint_is_due(void)
{
   if (HT_LIKELY(ht_timeline.now_us < next_look_us) || !ht_clo.checkpoints)
      return false;
   next_look_us = due_us();
   if (ht_timeline.now_us < next_look_us)
      return false;
   /* A program that is slow to load has nothing to show yet. That nothing has changed is news once
    * it has lasted for a fair part of the run: what grew has levelled off. */
   const HtLastWrite* last = ht_output_last_write();
   const bool long_level = ht_timeline.now_us - last->end_us >= last->end_us / LEVEL_PART_OF_RUN;
   if (ht_peak_bytes() > 0 && (long_level || activity() != written_activity))
      return true;
   next_look_us = ht_timeline.now_us + HT_MAX(LEAST_PAUSE_US, ht_checkpoints_expected_cost_us());
   return false;
}

static bool is_well_above(uint64_t bytes, uint64_t base)
{
   return bytes > base + LEAST_GROWTH_szB && bytes > base + base / 100;
}

/* A heap that has grown is written at any cost. One that was emptied and built anew is written if
 * the share of the time allows. */
bool ht_checkpoints_heap_has_grown(void)
{
   const HtLastWrite* last = ht_output_last_write();
   const uint64_t live = ht_timeline.live_bytes;
   /* A place that fails may take seconds to do so: it is tried again by the clock. */
   if (last->failed && last->cost_us >= SLOW_FAILURE_US && ht_timeline.now_us < due_us())
      return false;
   if (is_well_above(live, last->live_bytes))
      return true;
   /* At the same level, it is most likely the same buffer again. */
   const uint64_t allowed_us =
      is_well_above(last->live_bytes, live)
         ? last->end_us + PAUSE_PER_COST * ht_checkpoints_expected_cost_us()
         : due_us();
   return is_well_above(live, ht_timeline_low()) && ht_timeline.now_us >= allowed_us;
}

void ht_checkpoints_after_fork(void)
{
   written_activity = next_look_us = 0;
}
