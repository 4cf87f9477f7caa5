/* Taking, naming and thinning snapshots.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/snapshots.h"

#include "engine/base/format.h"
#include "engine/model/accounting.h"
#include "engine/model/phases.h"
#include "engine/model/survivors.h"

enum {
   FIRST_INTERVAL_US = 100000,
   MOST_TIMED = 100,
   /* The interval that keeps snapshots at about 1% of the time, for each site that changes. */
   US_PER_CHANGE = 5,
   /* Timed snapshots may hold this many changes, or three for each site if that is more... */
   CHANGE_ALLOWANCE = 200000,
   /* ...but this many are kept whatever their size: enough to tell growth by. */
   FEWEST_TIMED = 6
};

static HT_VECTOR(HtSnapshot) snapshots;

static bool fixed_pace, slowed;
static uint64_t interval_us, due_us;
static uint32_t n_timed;

static uint32_t n_named;
static uint64_t n_refused;
/* By text: 0 for a name that is free, else the last number that it was given. */
static HT_VECTOR(uint32_t) name_uses;

static uint32_t* uses_of(HtText name)
{
   while (name_uses.n <= name)
      *ht_push(name_uses) = 0;
   return &name_uses.at[name];
}

void ht_snapshots_init(uint64_t interval)
{
   fixed_pace = interval != HT_AUTO_INTERVAL;
   due_us = interval_us = fixed_pace ? interval : FIRST_INTERVAL_US;

   *uses_of(ht_text_of("start")) = 1;
   *uses_of(ht_text_of("end")) = 1;
   *uses_of(ht_text_of("fork")) = 1;
}

static HtChanges changes_of_sites(void)
{
   for (HtChange change = {0}; ht_marks_take(&ht_sites.changed, &change.number);) {
      change.values = ht_site_counts(change.number);
      change.values.of[HT_PEAK_BYTES] = change.values.of[HT_THREAD_PEAK_BYTES] = 0;
      ht_changes_add(&change);
   }
   return ht_changes_finish();
}

static HtChanges changes_of_tally(HtTally* tally)
{
   for (HtChange change = {0}; ht_marks_take(&tally->changed, &change.number);) {
      change.values.of[HT_CHANGE_BLOCKS] = tally->entries.at[change.number].blocks;
      change.values.of[HT_CHANGE_BYTES] = tally->entries.at[change.number].bytes;
      ht_changes_add(&change);
   }
   return ht_changes_finish();
}

static const HtSnapshot* take(HtText name, bool searched)
{
   HtSnapshot* snapshot = ht_push(snapshots);
   *snapshot = (HtSnapshot){.name = name, .time_us = ht_timeline.now_us, .searched = searched};
   snapshot->highs = ht_highs_so_far();
   ht_highs_start_interval();
   ht_phases_note_changes();
   if (name) {
      snapshot->phase_peaks = ht_phase_end();
      ht_survivors_end_phase();
   }
   snapshot->changes[HT_SITE_CHANGES] = changes_of_sites();
   snapshot->changes[HT_HANDOFF_CHANGES] = changes_of_tally(&ht_handoffs);
   snapshot->changes[HT_LIFETIME_CHANGES] = changes_of_tally(&ht_lifetimes);
   return snapshot;
}

static uint64_t changes_in_timed(void)
{
   uint64_t count = 0;
   for (size_t i = 0; i < snapshots.n; i++)
      for (int list = 0; list < HT_N_CHANGE_LISTS && !snapshots.at[i].name; list++)
         count += snapshots.at[i].changes[list].count;
   return count;
}

static bool too_many_timed(void)
{
   if (fixed_pace)
      return n_timed > HT_MOST_SNAPSHOTS_AT_A_PACE;
   if (n_timed <= FEWEST_TIMED || n_timed > MOST_TIMED)
      return n_timed > MOST_TIMED;
   const uint64_t n_changes = changes_in_timed();
   return n_changes > CHANGE_ALLOWANCE && n_changes > 3 * (uint64_t)ht_site_count();
}

static void drop(HtSnapshot* snapshot)
{
   for (int list = 0; list < HT_N_CHANGE_LISTS; list++)
      ht_changes_absorb(&snapshot[1].changes[list], &snapshot->changes[list]);
   ht_highs_absorb(&snapshot[1].highs, &snapshot->highs);
   for (snapshots.n--; snapshot < snapshots.at + snapshots.n; snapshot++)
      snapshot[0] = snapshot[1];
   n_timed--;
}

/* The oldest timed snapshot that isn't the first of its interval, or NULL. The newest is never
 * spare, since no later one could take over its changes. */
static HtSnapshot* oldest_spare(void)
{
   uint64_t end_us = interval_us; /* the implied snapshot `start` is the first of its interval */
   for (size_t i = 0; i + 1 < snapshots.n; i++) {
      HtSnapshot* snapshot = &snapshots.at[i];
      if (snapshot->name)
         continue;
      if (snapshot->time_us < end_us)
         return snapshot;
      end_us = (snapshot->time_us / interval_us + 1) * interval_us;
   }
   return NULL;
}

bool ht_snapshot_is_due(void)
{
   return ht_timeline.now_us >= due_us;
}

void ht_snapshots_tick(void)
{
   if (!ht_snapshot_is_due())
      return;
   const uint64_t least_us =
      (uint64_t)take(0, false)->changes[HT_SITE_CHANGES].count * US_PER_CHANGE;
   n_timed++;
   while (!fixed_pace && interval_us < least_us && interval_us < ht_timeline.now_us / 2)
      interval_us *= 2;
   while (too_many_timed()) {
      HtSnapshot* spare = oldest_spare();
      if (spare) {
         drop(spare);
      } else {
         interval_us *= 2;
         slowed = fixed_pace;
      }
   }
   due_us = (ht_timeline.now_us / interval_us + 1) * interval_us;
}

/* 0 past a limit. */
static HtText unused_name(const char* wanted)
{
   if (n_named >= HT_MOST_NAMED_SNAPSHOTS)
      return 0;
   char buffer[HT_SNAPSHOT_NAME_szB + sizeof ".4294967295"];
   const size_t length = ht_format_into(buffer, HT_SNAPSHOT_NAME_szB, "%s", wanted);
   HtText base = ht_text_of(buffer), name = base;
   while (*uses_of(name) != 0) {
      if (*uses_of(base) >= HT_MOST_SNAPSHOTS_OF_A_NAME)
         return 0;
      ht_format_into(buffer + length, sizeof buffer - length, ".%u", ++*uses_of(base));
      name = ht_text_of(buffer);
   }
   *uses_of(name) = 1;
   return name;
}

const char* ht_snapshot_take(const char* wanted, bool searched)
{
   HtText name = unused_name(wanted);
   if (!name) {
      n_refused++;
      return NULL;
   }
   n_named++;
   return ht_text(take(name, searched)->name);
}

/* `fork` is always this process's own start, so the one that it inherited gets a number. */
void ht_snapshot_take_fork(void)
{
   HtText fork = ht_text_of("fork");
   for (size_t i = 0; i < snapshots.n; i++)
      if (snapshots.at[i].name == fork)
         snapshots.at[i].name = unused_name("fork");
   take(fork, false);
}

uint32_t ht_snapshot_count(void)
{
   return (uint32_t)snapshots.n;
}

const HtSnapshot* ht_snapshot(uint32_t number)
{
   return &snapshots.at[number];
}

uint32_t ht_snapshots_named(void)
{
   return (uint32_t)snapshots.n - n_timed;
}

uint64_t ht_snapshots_refused(void)
{
   return n_refused;
}

bool ht_snapshots_slowed(void)
{
   return slowed;
}
