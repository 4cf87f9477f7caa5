/* When the bins run out, neighbours merge and the width doubles.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/resident_set.h"

#include "engine/model/snapshots.h"
#include "engine/model/timeline.h"

static HtResidentBin bins[HT_TIMELINE_BINS];
static uint32_t n_bins;
static uint64_t width_us = 1000;

static HtResidentBin joined(HtResidentBin left, HtResidentBin right)
{
   return right.is_sampled
             ? (HtResidentBin){true, HT_MAX(left.high_szB, right.high_szB), right.end_szB}
             : left;
}

static void double_width(void)
{
   for (uint32_t i = 0; i < HT_TIMELINE_BINS; i++)
      bins[i] =
         i < HT_TIMELINE_BINS / 2 ? joined(bins[2 * i], bins[2 * i + 1]) : (HtResidentBin){0};
   n_bins = (n_bins + 1) / 2;
   width_us *= 2;
}

void ht_resident_set_add(uint64_t time_us, uint64_t szB, uint64_t high_szB)
{
   while (time_us >= HT_TIMELINE_BINS * width_us)
      double_width();
   const uint32_t number = (uint32_t)(time_us / width_us);
   bins[number] = joined(bins[number], (HtResidentBin){true, high_szB, szB});
   n_bins = HT_MAX(n_bins, number + 1);
}

uint64_t ht_resident_bin_width_us(void)
{
   return width_us;
}

uint32_t ht_resident_bin_count(void)
{
   return n_bins;
}

HtResidentBin ht_resident_bin(uint32_t number)
{
   return bins[number];
}

static HT_VECTOR(HtDivisionRow) divisions;

void ht_divisions_add(const HtDivision* division)
{
   if (!division && divisions.n == 0)
      return;
   const HtDivisionRow row = {ht_snapshots_named(),
                              division ? *division : divisions.at[divisions.n - 1].division};
   if (divisions.n > 0 && divisions.at[divisions.n - 1].named_before == row.named_before)
      divisions.n--;
   *ht_push(divisions) = row;
}

uint32_t ht_division_count(void)
{
   return (uint32_t)divisions.n;
}

const HtDivisionRow* ht_division(uint32_t number)
{
   return &divisions.at[number];
}
