/* Closing and merging intervals.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/highs.h"

#include "engine/model/threads.h"

HtMaxima ht_process_maxima;

static bool has_changed(const HtThreadRecord* record)
{
   return record->at_high.stamp != HT_UNSTAMPED;
}

static HtHigh high_of(uint32_t record, const HtMaxima* maxima, uint64_t at_high, uint64_t end)
{
   return (HtHigh){.record = record,
                   .start = maxima->interval_start,
                   .end = end,
                   .high = maxima->interval,
                   .time_us = maxima->interval_time_us,
                   .at_high = at_high};
}

static HtHighs with_room_for(size_t n)
{
   return (HtHighs){ht_alloc("ht.highs", n * sizeof(HtHigh)), 0};
}

HtHighs ht_highs_so_far(void)
{
   const HtMaxima* process = &ht_process_maxima;
   size_t n_changed = 0;
   for (uint32_t id = 0; id < ht_record_count(); id++)
      n_changed += has_changed(ht_record(id));
   HtHighs highs = with_room_for(n_changed + 1);
   for (uint32_t id = 0; id < ht_record_count(); id++) {
      const HtThreadRecord* record = ht_record(id);
      const uint64_t live_bytes = record->series.live_bytes;
      const uint64_t at_high = ht_share_of(record->at_high, process->interval, live_bytes);
      if (has_changed(record) && record->maxima.interval > 0)
         highs.at[highs.n++] = high_of(id, &record->maxima, at_high, live_bytes);
   }
   highs.at[highs.n++] =
      high_of(HT_WHOLE_PROCESS, process, process->interval, ht_timeline.live_bytes);
   return highs;
}

static void restart(HtMaxima* maxima, uint64_t live_bytes)
{
   maxima->interval = maxima->interval_start = live_bytes;
   maxima->interval_time_us = ht_timeline.now_us;
}

void ht_highs_start_interval(void)
{
   restart(&ht_process_maxima, ht_timeline.live_bytes);
   for (uint32_t id = 0; id < ht_record_count(); id++) {
      HtThreadRecord* record = ht_record(id);
      restart(&record->maxima, record->series.live_bytes);
      record->at_high.stamp = HT_UNSTAMPED;
   }
}

static HtHigh level(const HtHigh* of, uint64_t value)
{
   return (HtHigh){of->record, value, value, value, of->time_us, value};
}

static HtHigh joined(HtHigh first, HtHigh second, bool process_rose)
{
   const HtHigh* higher = second.high > first.high ? &second : &first;
   return (HtHigh){.record = first.record,
                   .start = first.start,
                   .end = second.end,
                   .high = higher->high,
                   .time_us = higher->time_us,
                   .at_high = process_rose ? second.at_high : first.at_high};
}

void ht_highs_absorb(HtHighs* later, HtHighs* earlier)
{
   const bool process_rose = later->at[later->n - 1].high > earlier->at[earlier->n - 1].high;
   HtHighs both = with_room_for(earlier->n + later->n);
   /* Both lists end with the process, and so run out together. */
   for (const HtHigh *old = earlier->at, *recent = later->at; recent < later->at + later->n;) {
      const bool in_old = old->record <= recent->record, in_recent = recent->record <= old->record;
      both.at[both.n++] = joined(in_old ? *old : level(recent, recent->start),
                                 in_recent ? *recent : level(old, old->end), process_rose);
      old += in_old;
      recent += in_recent;
   }
   ht_free(earlier->at);
   ht_free(later->at);
   *earlier = (HtHighs){0};
   *later = (HtHighs){ht_realloc("ht.highs", both.at, both.n * sizeof(HtHigh)), both.n};
}
