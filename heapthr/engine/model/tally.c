/* Counting by pairs.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/tally.h"

static uint32_t entry_for(HtTally* tally, uint32_t first, uint32_t second)
{
   uint32_t hash = ht_hash(first, second);
   for (HtProbe probe = ht_index_probe(&tally->index, hash); ht_index_next(&probe);) {
      const HtTallyEntry* entry = &tally->entries.at[probe.number];
      if (entry->first == first && entry->second == second)
         return probe.number;
   }
   uint32_t number = (uint32_t)tally->entries.n;
   *ht_push(tally->entries) = (HtTallyEntry){.first = first, .second = second};
   ht_index_add(&tally->index, hash, number);
   ht_marks_admit(&tally->changed, number);
   return number;
}

void ht_tally_add_many(HtTally* tally, uint32_t first, uint32_t second, uint64_t blocks,
                       uint64_t szB)
{
   uint32_t number = entry_for(tally, first, second);
   tally->entries.at[number].blocks += blocks;
   tally->entries.at[number].bytes += blocks * szB;
   ht_mark(&tally->changed, number);
}

void ht_tally_clear(HtTally* tally)
{
   ht_free(tally->entries.at);
   ht_free(tally->changed.at);
   ht_free(tally->index.slots);
   *tally = (HtTally){0};
}
