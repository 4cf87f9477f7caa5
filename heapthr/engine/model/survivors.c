/* Births, and the table of late frees.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/survivors.h"

#include "engine/model/timeline.h"

enum { TIME_BITS = 48 }; /* nearly nine years */

static HT_VECTOR(HtLateFrees) rows;
static HtIndex open_rows; /* those of this phase, by site and birth */
static uint16_t phase;
static bool full; /* `phase` then stays at the first one that is incomplete */

uint64_t ht_birth_time_us(uint64_t birth)
{
   return birth & (((uint64_t)1 << TIME_BITS) - 1);
}

uint64_t ht_birth_in_this_phase(uint64_t birth)
{
   return (uint64_t)phase << TIME_BITS | ht_birth_time_us(birth);
}

uint64_t ht_birth_now(void)
{
   return ht_birth_in_this_phase(ht_timeline.now_us);
}

/* NULL if there is no room for it. */
static HtLateFrees* row_for(uint32_t site, uint16_t born)
{
   const uint32_t hash = ht_hash(site, born);
   for (HtProbe probe = ht_index_probe(&open_rows, hash); ht_index_next(&probe);)
      if (rows.at[probe.number].site == site && rows.at[probe.number].born == born)
         return &rows.at[probe.number];
   if (rows.n == HT_MOST_LATE_FREES)
      return NULL;
   ht_index_add(&open_rows, hash, (uint32_t)rows.n);
   HtLateFrees* row = ht_push(rows);
   *row = (HtLateFrees){.site = site, .born = born, .freed = phase};
   return row;
}

void ht_survivors_count_free(uint32_t site, uint64_t birth, uint64_t blocks, uint64_t szB)
{
   const uint16_t born = (uint16_t)(birth >> TIME_BITS);
   if (born == phase || full)
      return;
   HtLateFrees* row = row_for(site, born);
   full = row == NULL;
   if (row) {
      row->blocks += blocks;
      row->bytes += blocks * szB;
   }
}

void ht_survivors_end_phase(void)
{
   ht_free(open_rows.slots);
   open_rows = (HtIndex){0};
   full |= phase == UINT16_MAX;
   phase += !full;
}

size_t ht_late_frees_count(void)
{
   return rows.n;
}

const HtLateFrees* ht_late_frees(size_t number)
{
   return &rows.at[number];
}

uint32_t ht_phases_with_late_frees(void)
{
   return (uint32_t)phase + !full;
}
