/* The run's peaks are stamped as a phase's are (see shares.h), with a whole phase as one change.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/phases.h"

#include "engine/model/sites.h"
#include "engine/model/threads.h"

/* A site as of the start of this phase. One past the end of `pasts` has all zeros. */
typedef struct {
   uint64_t live_bytes;
   HtShare of_process, of_thread;
} Past;

static HT_VECTOR(Past) pasts;
static HtMarks changed; /* in this phase, up to its last snapshot */

static Past* past_of(uint32_t site)
{
   while (pasts.n <= site)
      *ht_push(pasts) = (Past){0};
   return &pasts.at[site];
}

static const HtMaxima* thread_maxima(uint32_t site)
{
   return &ht_record(ht_site(site)->record)->maxima;
}

HtShares ht_shares_in_phase(uint32_t number)
{
   const HtSite* site = ht_site(number);
   return (HtShares){ht_share_of(site->of_process, ht_process_maxima.phase, site->live_bytes),
                     ht_share_of(site->of_thread, thread_maxima(number)->phase, site->live_bytes)};
}

static uint64_t share_in_run(const HtMaxima* maxima, uint64_t in_phase, HtShare past,
                             uint64_t past_live_bytes)
{
   if (maxima->phase > maxima->before_phase)
      return in_phase;
   return ht_share_of(past, maxima->before_phase, past_live_bytes);
}

HtShares ht_shares_in_run(uint32_t site)
{
   const HtShares in_phase = ht_shares_in_phase(site);
   const Past past = site < pasts.n ? pasts.at[site] : (Past){0};
   return (HtShares){
      share_in_run(&ht_process_maxima, in_phase.of_process, past.of_process, past.live_bytes),
      share_in_run(thread_maxima(site), in_phase.of_thread, past.of_thread, past.live_bytes)};
}

void ht_phases_note_changes(void)
{
   ht_marks_admit(&changed, ht_site_count() - 1);
   for (size_t word = 0; word < changed.n; word++)
      changed.at[word] |= ht_sites.changed.at[word];
}

static void list_if_different(uint32_t site)
{
   const HtShares shares = ht_shares_in_phase(site);
   const uint64_t live_bytes = ht_site(site)->live_bytes;
   if (shares.of_process != live_bytes || shares.of_thread != live_bytes)
      ht_changes_add(&(HtChange){
         site, {{[HT_PEAK_BYTES] = shares.of_process, [HT_THREAD_PEAK_BYTES] = shares.of_thread}}});
}

HtChanges ht_phase_peaks_so_far(void)
{
   for (uint32_t site = 0; site < ht_site_count(); site++)
      list_if_different(site);
   return ht_changes_finish();
}

static uint64_t peak_of_run(const HtMaxima* maxima)
{
   return HT_MAX(maxima->before_phase, maxima->phase);
}

static void restart(HtMaxima* maxima, uint64_t live_bytes)
{
   maxima->before_phase = peak_of_run(maxima);
   maxima->phase = live_bytes;
}

/* A site that hasn't changed since the run's peak stays unstamped, so that a block which gets a
 * type later still takes its share along. */
static void settle(HtShare* share, const HtMaxima* maxima, uint64_t stamp_in_phase, uint64_t bytes)
{
   const bool has_changed =
      maxima->phase > maxima->before_phase
         ? stamp_in_phase == maxima->phase
         : stamp_in_phase != HT_UNSTAMPED || share->stamp == maxima->before_phase;
   *share = (HtShare){has_changed ? peak_of_run(maxima) : HT_UNSTAMPED, bytes};
}

HtChanges ht_phase_end(void)
{
   for (uint32_t number = 0; ht_marks_take(&changed, &number);) {
      HtSite* site = ht_site(number);
      const HtShares shares = ht_shares_in_run(number);
      list_if_different(number);
      Past* past = past_of(number);
      settle(&past->of_process, &ht_process_maxima, site->of_process.stamp, shares.of_process);
      settle(&past->of_thread, thread_maxima(number), site->of_thread.stamp, shares.of_thread);
      past->live_bytes = site->live_bytes;
      /* The next phase may reach the same heights again. */
      site->of_process.stamp = site->of_thread.stamp = HT_UNSTAMPED;
   }
   restart(&ht_process_maxima, ht_timeline.live_bytes);
   for (uint32_t id = 0; id < ht_record_count(); id++)
      restart(&ht_record(id)->maxima, ht_record(id)->series.live_bytes);
   return ht_changes_finish();
}

void ht_phases_move_block(uint32_t from_site, uint32_t to_site, uint64_t szB)
{
   past_of(from_site > to_site ? from_site : to_site); /* grows `pasts` first */
   Past *from = past_of(from_site), *to = past_of(to_site);
   ht_share_move(from->of_process, &to->of_process, ht_process_maxima.before_phase, to->live_bytes,
                 szB);
   ht_share_move(from->of_thread, &to->of_thread, thread_maxima(from_site)->before_phase,
                 to->live_bytes, szB);
   from->live_bytes -= szB;
   to->live_bytes += szB;
}
