/* The live bytes of the process and of each thread over time, in bounded space.
 *
 * Time is cut into bins of one width. When they run out, neighbours merge and the width doubles.
 * A bin keeps its highest value, so no spike is ever lost.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_MODEL_TIMELINE_H
#define HT_MODEL_TIMELINE_H

#include "engine/model/containers.h"
#include "engine/model/shares.h"

enum { HT_TIMELINE_BINS = 512 };

typedef struct {
   uint32_t bin;
   uint64_t high;    /* the highest value in the bin */
   uint64_t at_high; /* the value when the process was first at its highest in the bin */
   uint64_t end;     /* the last value */
} HtPoint;

/* A series is one thread's live bytes, now and in the past. It has points only where it changed. */
typedef struct HtSeries {
   uint64_t live_bytes;
   /* Only the timeline uses the rest. */
   uint64_t high;
   HtShare at_high; /* of the process's high in this bin, for which ht_timeline.stamp stands */
   bool open;       /* changed in the current bin */
   HT_VECTOR(HtPoint) points;
} HtSeries;

/* The whole process's live bytes, and the model's clock. Other modules may read `live_bytes`,
 * `risen_bytes` and `now_us`; the rest is public only so that ht_series_change can be inlined. */
extern struct HtTimeline {
   uint64_t live_bytes, high, stamp, now_us;
   uint64_t low;         /* the least that `live_bytes` has been since the bin began */
   uint64_t risen_bytes; /* the sum of all its rises */
} ht_timeline;

void ht_series_open(HtSeries* series);

/* Adds `change`, in two's complement, to a series and to the process. */
static inline void ht_series_change(HtSeries* series, uint64_t change)
{
   if (series->at_high.stamp != ht_timeline.stamp) {
      if (HT_UNLIKELY(!series->open))
         ht_series_open(series);
      ht_share_save(&series->at_high, ht_timeline.stamp, series->live_bytes);
   }
   series->live_bytes += change;
   ht_timeline.live_bytes += change;
   ht_timeline.risen_bytes += (int64_t)change > 0 ? change : 0;
   if (series->live_bytes > series->high)
      series->high = series->live_bytes;
   ht_timeline.low =
      ht_timeline.live_bytes < ht_timeline.low ? ht_timeline.live_bytes : ht_timeline.low;
   if (ht_timeline.live_bytes > ht_timeline.high) {
      ht_timeline.high = ht_timeline.live_bytes;
      ht_timeline.stamp++;
   }
}

/* The least that the process's live bytes have been in a bin. */
uint64_t ht_timeline_low_in(uint32_t bin);

/* Sets the model's clock, which never runs back. Changes belong to the time last given. */
void ht_timeline_advance(uint64_t now_us);

uint64_t ht_timeline_width_us(void);

/* The points of a series in order, the current bin included. A NULL series means the process. */
uint32_t ht_series_length(const HtSeries* series);
HtPoint ht_series_point(const HtSeries* series, uint32_t number);

#endif
