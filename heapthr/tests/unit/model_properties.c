/* Drives model/ with random threads, blocks, snapshots and time, beside a naive reference that
 * copies every site at each peak and each snapshot, and keeps every change of the timeline.
 *
 *    model_properties SEED
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/accounting.h"
#include "engine/model/phases.h"
#include "engine/model/snapshots.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
   SLOTS = 6,
   OWN_ROWS = 9,
   STACKS = 3,
   ROWS = OWN_ROWS + STACKS,
   SITES = 400,
   BLOCKS = 60,
   STEPS = 6000
};

typedef struct {
   uint64_t allocs, allocated, frees, freed, temporary;
} Counts;

static uint64_t random_state, now_us;

static Counts sites[SITES];
static unsigned row_of_site[SITES];
static uint64_t at_peak[SITES], at_thread_peak[SITES], peak, thread_peak[ROWS];
static HtShares at_phase_peak[SITES];
static uint64_t phase_peak[ROWS + 1];
static uint64_t handed_blocks[ROWS][ROWS], handed_bytes[ROWS][ROWS];

/* A block's address is its index plus one, times 16, so addresses are soon used again. */
static struct {
   bool live;
   unsigned site, allocator, serial;
   uint64_t szB;
} blocks[BLOCKS];
static struct {
   unsigned identity, last_serial;
} threads[SLOTS];
static unsigned n_serials, n_identities;

static struct {
   uint64_t time_us, live[ROWS + 1]; /* the last is the process */
} history[2 * STEPS + 1];
static unsigned n_history = 1;

static struct {
   uint64_t time_us;
   unsigned event; /* the last one of `history` */
   Counts sites[SITES];
} copies[STEPS];
static unsigned n_copies, n_named;

static unsigned below(unsigned limit)
{
   random_state = random_state * 6364136223846793005u + 1442695040888963407u;
   return (unsigned)(random_state >> 33) % limit;
}

static uint64_t live_of(unsigned site)
{
   return sites[site].allocated - sites[site].freed;
}

static void after_change(void)
{
   uint64_t* live = history[n_history].live;
   history[n_history++].time_us = now_us;
   for (unsigned site = 0; site < SITES; site++) {
      live[row_of_site[site]] += live_of(site);
      live[ROWS] += live_of(site);
   }
   for (unsigned site = 0; site < SITES; site++) {
      if (live[ROWS] > peak)
         at_peak[site] = live_of(site);
      if (live[row_of_site[site]] > thread_peak[row_of_site[site]])
         at_thread_peak[site] = live_of(site);
      if (live[ROWS] > phase_peak[ROWS])
         at_phase_peak[site].of_process = live_of(site);
      if (live[row_of_site[site]] > phase_peak[row_of_site[site]])
         at_phase_peak[site].of_thread = live_of(site);
   }
   for (unsigned column = 0; column <= ROWS; column++)
      phase_peak[column] = HT_MAX(phase_peak[column], live[column]);
   peak = live[ROWS] > peak ? live[ROWS] : peak;
   for (unsigned record = 0; record < ROWS; record++)
      thread_peak[record] = live[record] > thread_peak[record] ? live[record] : thread_peak[record];
}

static void allocate(unsigned slot, unsigned block)
{
   static const uint64_t sizes[] = {0, 1, 16, 17, 32, 1000, 1024, 5000000000};
   uint64_t szB = sizes[below(below(50) ? 7 : 8)];
   unsigned record = ht_threads[slot].record->id, stack = below(STACKS);
   unsigned site = below(20) ? ht_site_for(record, stack, 0, szB) : HT_UNCOUNTED;
   ht_account_allocate(&ht_threads[slot], site, 16 * (block + 1), szB);

   blocks[block].live = true;
   blocks[block].site = site;
   blocks[block].szB = szB;
   blocks[block].allocator = threads[slot].identity;
   blocks[block].serial = threads[slot].last_serial = ++n_serials;
   if (!ht_is_counted(site))
      return;
   uint64_t largest = (uint64_t)16 << ht_site(site)->size_bucket;
   ht_assert(site < SITES && ht_site(site)->record == record && ht_site(site)->stack == stack);
   ht_assert(szB <= largest && (szB > largest / 2 || largest == 16));
   row_of_site[site] = record;
   sites[site].allocs++;
   sites[site].allocated += szB;
   after_change();
}

static void release(unsigned slot, unsigned block)
{
   unsigned site = blocks[block].site, freer = ht_threads[slot].record->id;
   ht_account_free(&ht_threads[slot], site, 16 * (block + 1), blocks[block].szB);

   blocks[block].live = false;
   if (!ht_is_counted(site))
      return;
   sites[site].frees++;
   sites[site].freed += blocks[block].szB;
   sites[site].temporary += blocks[block].allocator == threads[slot].identity &&
                            blocks[block].serial == threads[slot].last_serial;
   if (freer != row_of_site[site]) {
      handed_blocks[row_of_site[site]][freer]++;
      handed_bytes[row_of_site[site]][freer] += blocks[block].szB;
   }
   after_change();
}

static void start_thread(unsigned slot)
{
   ht_thread_start(&ht_threads[slot], slot ? &ht_threads[0] : NULL, below(STACKS));
   if (slot && below(4) == 0) {
      ht_thread_cancel(&ht_threads[slot]);
      return;
   }
   threads[slot].identity = ++n_identities;
   const HtThreadRecord* record = ht_threads[slot].record;
   ht_assert(record->shared == (n_identities > OWN_ROWS));
   ht_assert(record->n_threads > 1 || record->number == n_identities);
}

static void check_phase_peaks(const HtChanges* listed)
{
   HtShares got[SITES];
   for (unsigned site = 0; site < SITES; site++)
      got[site] = (HtShares){live_of(site), live_of(site)};
   for (HtChangeReader reader = ht_changes_read(listed); ht_changes_next(&reader);)
      got[reader.change.number] = (HtShares){reader.change.values.of[HT_PEAK_BYTES],
                                             reader.change.values.of[HT_THREAD_PEAK_BYTES]};
   ht_assert(memcmp(got, at_phase_peak, sizeof got) == 0);
}

static void end_phase(void)
{
   n_named += ht_snapshot_take("again", false) != NULL;
   check_phase_peaks(&ht_snapshot(ht_snapshot_count() - 1)->phase_peaks);
   memcpy(phase_peak, history[n_history - 1].live, sizeof phase_peak);
   for (unsigned site = 0; site < SITES; site++)
      at_phase_peak[site] = (HtShares){live_of(site), live_of(site)};
}

static void pass_time(void)
{
   now_us += 1 + (below(100) ? below(40000) : below(3000000));
   ht_timeline_advance(now_us);
   copies[n_copies].time_us = now_us;
   copies[n_copies].event = n_history - 1;
   memcpy(copies[n_copies++].sites, sites, sizeof sites);
   ht_snapshots_tick();
   if (below(30) == 0)
      end_phase();
}

static void step(void)
{
   unsigned slot = below(SLOTS), block = below(below(2) ? 3 : BLOCKS), what = below(100);
   if (!ht_threads[slot].record) {
      start_thread(slot);
   } else if (what < 2 && slot != 0) {
      ht_thread_end(&ht_threads[slot]);
   } else if (what < 20) {
      pass_time();
   } else if (!blocks[block].live) {
      allocate(slot, block);
   } else {
      release(slot, block);
      if (what < 40)
         allocate(slot, block);
   }
}

static void check_counts(const uint64_t* got, const Counts* want)
{
   ht_assert(got[HT_ALLOCS] == want->allocs && got[HT_ALLOCATED_BYTES] == want->allocated);
   ht_assert(got[HT_FREES] == want->frees && got[HT_FREED_BYTES] == want->freed);
   ht_assert(got[HT_LIVE_BYTES] == want->allocated - want->freed);
   ht_assert(got[HT_LIVE_BLOCKS] == want->allocs - want->frees);
   ht_assert(got[HT_TEMPORARY] == want->temporary);
}

static void check_sites(void)
{
   ht_counts_check();
   ht_assert(ht_peak_bytes() == peak);
   for (unsigned site = 0; site < ht_site_count(); site++) {
      HtCounts counts = ht_site_counts(site);
      check_counts(counts.of, &sites[site]);
      ht_assert(counts.of[HT_PEAK_BYTES] == at_peak[site]);
      ht_assert(counts.of[HT_THREAD_PEAK_BYTES] == at_thread_peak[site]);
   }
}

static void check_handoffs(void)
{
   for (size_t i = 0; i < ht_handoffs.entries.n; i++) {
      const HtTallyEntry* entry = &ht_handoffs.entries.at[i];
      handed_blocks[entry->first][entry->second] -= entry->blocks;
      handed_bytes[entry->first][entry->second] -= entry->bytes;
   }
   for (unsigned owner = 0; owner < ROWS; owner++)
      for (unsigned freer = 0; freer < ROWS; freer++)
         ht_assert(handed_blocks[owner][freer] == 0 && handed_bytes[owner][freer] == 0);
}

/* For the interval between two events of `history`. */
static void check_highs(const HtHighs* highs, unsigned first, unsigned last)
{
   const HtHigh* got = highs->at;
   for (unsigned column = 0; column <= ROWS; column++) {
      unsigned top = first, process_top = first;
      for (unsigned event = first; event <= last; event++) {
         top = history[event].live[column] > history[top].live[column] ? event : top;
         if (history[event].live[ROWS] > history[process_top].live[ROWS])
            process_top = event;
      }
      const uint64_t start = history[first].live[column], end = history[last].live[column];
      const uint64_t high = history[top].live[column], at_high = history[process_top].live[column];
      if (got->record != (column == ROWS ? HT_WHOLE_PROCESS : column)) {
         ht_assert(column != ROWS && high == start && at_high == start && end == start);
         continue;
      }
      ht_assert(got->start == start && got->end == end);
      ht_assert(got->high == high && got->at_high == at_high);
      ht_assert(top == first || got->time_us == history[top].time_us);
      got++;
   }
   ht_assert(got == highs->at + highs->n);
}

static void check_snapshots(void)
{
   static HtCounts state[SITES];
   unsigned copy = 0, event = 0, named = 0, timed = 0;
   for (unsigned i = 0; i < ht_snapshot_count(); i++) {
      const HtSnapshot* snapshot = ht_snapshot(i);
      for (HtChangeReader reader = ht_changes_read(&snapshot->changes[HT_SITE_CHANGES]);
           ht_changes_next(&reader);)
         state[reader.change.number] = reader.change.values;
      while (copies[copy].time_us != snapshot->time_us)
         ht_assert(++copy < n_copies);
      for (unsigned site = 0; site < SITES; site++)
         check_counts(state[site].of, &copies[copy].sites[site]);
      check_highs(&snapshot->highs, event, copies[copy].event);
      event = copies[copy].event;

      char name[32] = "again";
      if (!snapshot->name)
         timed++;
      else if (++named > 1)
         snprintf(name, sizeof name, "again.%u", named);
      ht_assert(!snapshot->name || strcmp(ht_text(snapshot->name), name) == 0);
   }
   ht_assert(named == n_named && timed == 100);

   const HtHighs highs = ht_highs_so_far();
   const HtChanges peaks = ht_phase_peaks_so_far();
   check_highs(&highs, event, n_history - 1);
   check_phase_peaks(&peaks);
   ht_free(highs.at);
   ht_free(peaks.packed);
}

static void check_track(const HtSeries* series, unsigned column)
{
   uint64_t width_us = ht_timeline_width_us();
   unsigned event = 0, n_points = 0;
   ht_assert(now_us / width_us < HT_TIMELINE_BINS);
   for (unsigned bin = 0; bin <= now_us / width_us; bin++) {
      uint64_t before = history[event].live[column], process_high = history[event].live[ROWS];
      HtPoint want = {bin, before, before, before}, got = want;
      while (event + 1 < n_history && history[event + 1].time_us / width_us == bin) {
         const uint64_t* live = history[++event].live;
         want.end = live[column];
         want.high = want.end > want.high ? want.end : want.high;
         if (live[ROWS] > process_high) {
            process_high = live[ROWS];
            want.at_high = want.end;
         }
      }
      if (n_points < ht_series_length(series) && ht_series_point(series, n_points).bin == bin)
         got = ht_series_point(series, n_points++);
      ht_assert(got.high == want.high && got.at_high == want.at_high && got.end == want.end);
   }
   ht_assert(n_points == ht_series_length(series));
}

int main(int argc, char** argv)
{
   ht_assert(argc == 2);
   random_state = strtoull(argv[1], NULL, 10);
   ht_sites_init();
   ht_threads_init(SLOTS, OWN_ROWS);
   ht_snapshots_init(HT_AUTO_INTERVAL);
   start_thread(0);
   for (unsigned i = 0; i < STEPS; i++) {
      step();
      if (i % 50 == 0)
         check_sites();
   }
   check_sites();
   check_handoffs();
   check_snapshots();
   check_track(NULL, ROWS);
   for (unsigned record = 0; record < ht_record_count(); record++)
      check_track(&ht_record(record)->series, record);
   ht_assert(ht_threads_sharing() == n_identities - OWN_ROWS);
   puts("model agrees");
   return 0;
}
