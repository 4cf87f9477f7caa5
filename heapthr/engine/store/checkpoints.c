/* Each rule weighs what has changed since the last write against what the next should cost: what
 * the last one did, and more for each new site. Bytes are "held" if they are live or mapped.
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

enum { US_PER_NEW_SITE = 6, LEAST_US_PER_SITE = 2, SLOW_FAILURE_US = 100000 };

/* What the last write saw. */
static struct {
   uint64_t live_bytes, mapped_bytes, peak_bytes, activity;
   HT_VECTOR(uint64_t) held; /* by site */
} written;

static uint64_t mapped_bytes, mapped_risen_bytes;
static uint64_t spent_us;     /* on all writes of this process */
static uint64_t recent_us[4]; /* the costs of the last ones, in a ring */
static uint32_t n_writes;
static uint64_t first_start_us; /* of this process, which may have been forked */

static uint64_t cost_of_new_sites_us(void)
{
   return (uint64_t)(ht_site_count() - ht_output_last_write()->n_sites) * US_PER_NEW_SITE;
}

uint64_t ht_checkpoints_expected_cost_us(void)
{
   return ht_output_last_write()->cost_us + cost_of_new_sites_us();
}

/*--- By the clock ---*/

enum {
   LEAST_PAUSE_US = 1000000,
   PAUSE_PER_COST = 24, /* 4% of the time, which leaves room for a wrong guess */
   LEVEL_PART_OF_RUN = 8
};

static uint64_t next_look_us;

static uint64_t due_us(void)
{
   return ht_output_last_write()->end_us +
          HT_MAX(LEAST_PAUSE_US, PAUSE_PER_COST * ht_checkpoints_expected_cost_us());
}

/* A place that fails may take seconds to do so. Only the clock tries it again. */
static bool fails_slowly(void)
{
   const HtLastWrite* last = ht_output_last_write();
   return last->failed && last->cost_us >= SLOW_FAILURE_US && ht_timeline.now_us < due_us();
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

static bool is_due_by_clock(void)
{
   next_look_us = due_us();
   if (ht_timeline.now_us < next_look_us)
      return false;
   /* A program that is slow to load has nothing to show yet. A write with no change is still worth
    * making after a fair part of the run: it shows that what grew has levelled off. */
   const HtLastWrite* last = ht_output_last_write();
   const bool long_level = ht_timeline.now_us - last->end_us >= last->end_us / LEVEL_PART_OF_RUN;
   if (ht_peak_bytes() > 0 && (long_level || activity() != written.activity))
      return true;
   next_look_us = ht_timeline.now_us + HT_MAX(LEAST_PAUSE_US, ht_checkpoints_expected_cost_us());
   return false;
}

/*--- By growth ---*/

enum {
   LEAST_BURST_szB = 4000000,
   LOOK_EVERY_szB = 500000,
   GROWTH_PART = 5,
   CHEAP_US = 20000,
   FINE_GROWTH_PART = 20, /* for a write that is nearly free */
   NEARLY_FREE_US = 4000,
   BUDGET_PART = 20
};

uint64_t ht_checkpoints_next_look_szB;

/* One slow write says little: it may have read the symbols, or lost the processor. */
static uint64_t least_cost_us(void)
{
   uint64_t least_us = UINT64_MAX;
   for (size_t i = 0; i < HT_COUNT_OF(recent_us); i++)
      least_us = HT_MIN(least_us, recent_us[i]);
   return HT_MAX(least_us, (uint64_t)ht_output_last_write()->n_sites * LEAST_US_PER_SITE) +
          cost_of_new_sites_us();
}

static bool fits_budget(void)
{
   return spent_us + ht_checkpoints_expected_cost_us() <=
          (ht_timeline.now_us - first_start_us) / BUDGET_PART;
}

static bool has_burst(uint64_t bytes, uint64_t base, uint32_t part)
{
   return bytes >= base + HT_MAX(LEAST_BURST_szB, base / part);
}

/* A sample's estimate of a level heap wanders. Counted in samples, the variance of the difference
 * of two estimates is at most their sum. */
static bool is_beyond_chance(uint64_t bytes, uint64_t base)
{
   enum { DEVIATIONS = 4 };
   if (!ht_clo.sample_szB)
      return true;
   const uint64_t gain = (bytes - base) / ht_clo.sample_szB,
                  variance = (bytes + base) / ht_clo.sample_szB;
   return gain > 0 && gain >= DEVIATIONS * DEVIATIONS * variance / gain;
}

static bool heap_has_burst(uint32_t part)
{
   return has_burst(ht_timeline.live_bytes, written.live_bytes, part) &&
          is_beyond_chance(ht_timeline.live_bytes, written.live_bytes);
}

/* Live and mapped bytes count apart, so that a large, idle mapping hides no growth of the heap. */
bool ht_checkpoints_look_at_growth(void)
{
   ht_checkpoints_next_look_szB = ht_timeline.live_bytes + LOOK_EVERY_szB;
   const uint64_t cost_us = least_cost_us();
   const uint32_t part = cost_us < NEARLY_FREE_US ? FINE_GROWTH_PART : GROWTH_PART;
   return ht_clo.checkpoints &&
          (heap_has_burst(part) || has_burst(mapped_bytes, written.mapped_bytes, part)) &&
          (cost_us < CHEAP_US || fits_budget()) && !fails_slowly();
}

/*--- Before going idle ---*/

enum {
   LEAST_CHANGE_szB = 1000000,
   /* A fall is often followed by a rise, whose write is counted in. Together they take 4%. */
   RATION_PER_COST = 2 * PAUSE_PER_COST,
   LEAST_RATION_US = 250000,
   SAVED_RATIONS_US = 5000000,
   SITES_SCANNED_PER_RATION_US = 2 /* about 2% of the time */
};

/* A rate limit: a token bucket, stored as the time at which it is full again. */
typedef struct {
   uint64_t full_us;
} Ration;

static Ration writes, scans;
static bool next_write_is_rationed;

/* The last search for bytes that have moved between sites. */
static struct {
   uint64_t gained_bytes, risen_bytes;
} scan;

static bool is_left(const Ration* ration)
{
   return ration->full_us <= ht_timeline.now_us + SAVED_RATIONS_US;
}

static void spend(Ration* ration, uint64_t us)
{
   ration->full_us = HT_MAX(ration->full_us, ht_timeline.now_us) + us;
}

static uint64_t least_change(uint64_t base)
{
   return HT_MAX(LEAST_CHANGE_szB, base / 100);
}

static bool is_well_above(uint64_t bytes, uint64_t base)
{
   return bytes > base + least_change(base);
}

static uint64_t held_by(HtSiteId site)
{
   return ht_site(site)->live_bytes +
          (mapped_bytes > 0 ? ht_site_counts(site).of[HT_MAPPED_BYTES] : 0);
}

static uint64_t risen_bytes(void)
{
   return ht_timeline.risen_bytes + mapped_risen_bytes;
}

/* Sites can't have gained more since the last scan than was allocated, which spares most scans. */
static bool bytes_have_moved(void)
{
   const uint64_t least = least_change(written.live_bytes);
   if (scan.gained_bytes <= least && scan.gained_bytes + risen_bytes() - scan.risen_bytes > least &&
       is_left(&scans)) {
      spend(&scans, ht_site_count() / SITES_SCANNED_PER_RATION_US);
      scan.risen_bytes = risen_bytes();
      scan.gained_bytes = 0;
      for (HtSiteId site = 0; site < ht_site_count(); site++) {
         const uint64_t now = held_by(site),
                        then = site < written.held.n ? written.held.at[site] : 0;
         scan.gained_bytes += now - HT_MIN(now, then);
      }
   }
   return scan.gained_bytes > least;
}

static bool has_risen(void)
{
   return is_well_above(ht_timeline.live_bytes, written.live_bytes) ||
          is_well_above(mapped_bytes, written.mapped_bytes) ||
          is_well_above(ht_peak_bytes(), written.peak_bytes);
}

static bool has_fallen_or_moved(void)
{
   return is_well_above(written.live_bytes, ht_timeline.live_bytes) ||
          is_well_above(written.mapped_bytes, mapped_bytes) || bytes_have_moved();
}

bool ht_checkpoint_is_due_in_doubt(void)
{
   next_write_is_rationed = ht_clo.checkpoints && !fails_slowly() && is_left(&writes) &&
                            (has_risen() || has_fallen_or_moved());
   return next_write_is_rationed;
}

/* A rise is written at any cost: there are few of them, since each starts from the one before. */
bool ht_checkpoint_is_due_before_idle(void)
{
   next_write_is_rationed = false;
   return has_risen() ? ht_clo.checkpoints && !fails_slowly() : ht_checkpoint_is_due_in_doubt();
}

/*--- Keeping count ---*/

bool ht_checkpoint_is_due(void)
{
   const bool is_due =
      (ht_timeline.now_us >= next_look_us && ht_clo.checkpoints && is_due_by_clock()) ||
      ht_checkpoints_look_at_growth();
   next_write_is_rationed &= !is_due;
   return is_due;
}

void ht_checkpoints_note_mapped(int64_t change)
{
   mapped_bytes += (uint64_t)change;
   mapped_risen_bytes += change > 0 ? (uint64_t)change : 0;
}

void ht_checkpoints_count_from_now(uint64_t cost_us)
{
   if (cost_us > 0) {
      if (next_write_is_rationed)
         spend(&writes, HT_MAX(LEAST_RATION_US, RATION_PER_COST * cost_us));
      spent_us += cost_us;
      recent_us[n_writes++ % HT_COUNT_OF(recent_us)] = cost_us;
   }
   next_write_is_rationed = false;
   ht_checkpoints_next_look_szB = 0;
   written.live_bytes = ht_timeline.live_bytes;
   written.mapped_bytes = mapped_bytes;
   written.peak_bytes = ht_peak_bytes();
   written.held.n = 0;
   for (HtSiteId site = 0; site < ht_site_count(); site++)
      *ht_push(written.held) = held_by(site);
   scan.gained_bytes = 0;
   scan.risen_bytes = risen_bytes();
}

void ht_checkpoints_written(bool stored)
{
   written.activity = stored ? activity() : 0;
}

void ht_checkpoints_after_fork(void)
{
   written.activity = next_look_us = spent_us = 0;
   writes = scans = (Ration){0};
   first_start_us = ht_timeline.now_us;
}
