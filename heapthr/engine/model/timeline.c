/* Closing and merging the timeline's bins.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/timeline.h"

struct HtTimeline ht_timeline = {.stamp = 1};

static uint64_t width_us = 1000;
static uint32_t current_bin;
static HtPoint process[HT_TIMELINE_BINS]; /* every bin before the current one */
static uint64_t lows[HT_TIMELINE_BINS];   /* of the process, in those bins */
static HT_VECTOR(HtSeries*) open_tracks;
static HT_VECTOR(HtSeries*) all_tracks; /* those that were ever open */

void ht_series_open(HtSeries* series)
{
   if (series->points.n == 0)
      *ht_push(all_tracks) = series;
   *ht_push(open_tracks) = series;
   series->open = true;
   series->high = series->live_bytes;
}

static HtPoint current_point(const HtSeries* series)
{
   if (!series)
      return (HtPoint){current_bin, ht_timeline.high, ht_timeline.high, ht_timeline.live_bytes};
   uint64_t at_high = ht_share_of(series->at_high, ht_timeline.stamp, series->live_bytes);
   return (HtPoint){current_bin, series->high, at_high, series->live_bytes};
}

static HtPoint level_point(uint32_t bin, uint64_t value)
{
   return (HtPoint){bin, value, value, value};
}

static HtPoint joined(HtPoint left, HtPoint right)
{
   bool right_is_higher = process[right.bin].high > process[left.bin].high;
   return (HtPoint){left.bin / 2, right.high > left.high ? right.high : left.high,
                    right_is_higher ? right.at_high : left.at_high, right.end};
}

/* Joins the points in pairs of bins, in place, and returns how many are left. */
static size_t halve(HtPoint* points, size_t n)
{
   size_t kept = 0;
   for (size_t i = 0; i < n;) {
      uint32_t even = points[i].bin & ~1u;
      HtPoint left =
         points[i].bin == even ? points[i++] : level_point(even, kept ? points[kept - 1].end : 0);
      HtPoint right =
         i < n && points[i].bin == even + 1 ? points[i++] : level_point(even + 1, left.end);
      points[kept++] = joined(left, right);
   }
   return kept;
}

static void stay_level_until(uint32_t bin)
{
   for (; current_bin < bin; current_bin++) {
      process[current_bin] = level_point(current_bin, ht_timeline.live_bytes);
      lows[current_bin] = ht_timeline.live_bytes;
   }
}

uint64_t ht_timeline_low_in(uint32_t bin)
{
   return bin < current_bin ? lows[bin] : ht_timeline.low;
}

static void close_bin(void)
{
   for (size_t i = 0; i < open_tracks.n; i++) {
      HtSeries* series = open_tracks.at[i];
      *ht_push(series->points) = current_point(series);
      series->open = false;
   }
   open_tracks.n = 0;
   process[current_bin] = current_point(NULL);
   lows[current_bin] = ht_timeline_low_in(current_bin);
   ht_timeline.low = ht_timeline.live_bytes;
   current_bin++;
   ht_timeline.high = ht_timeline.live_bytes;
   ht_timeline.stamp++;
}

static void double_width(void)
{
   stay_level_until(HT_TIMELINE_BINS);
   for (size_t i = 0; i < all_tracks.n; i++)
      all_tracks.at[i]->points.n = halve(all_tracks.at[i]->points.at, all_tracks.at[i]->points.n);
   /* The process goes last, since the series consult its old bins. */
   current_bin = (uint32_t)halve(process, HT_TIMELINE_BINS);
   for (uint32_t bin = 0; bin < current_bin; bin++)
      lows[bin] = HT_MIN(lows[2 * bin], lows[2 * bin + 1]);
   width_us *= 2;
}

void ht_timeline_advance(uint64_t now_us)
{
   if (now_us < ht_timeline.now_us)
      return;
   ht_timeline.now_us = now_us;
   if (now_us < (current_bin + 1) * width_us)
      return;
   close_bin();
   while (now_us >= HT_TIMELINE_BINS * width_us)
      double_width();
   stay_level_until((uint32_t)(now_us / width_us));
}

uint64_t ht_timeline_width_us(void)
{
   return width_us;
}

uint32_t ht_series_length(const HtSeries* series)
{
   return series ? (uint32_t)series->points.n + series->open : current_bin + 1;
}

HtPoint ht_series_point(const HtSeries* series, uint32_t number)
{
   if (series)
      return number < series->points.n ? series->points.at[number] : current_point(series);
   return number < current_bin ? process[number] : current_point(NULL);
}
