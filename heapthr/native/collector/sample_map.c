/* An ordered set of samples.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/sample_map.h"

static HtRanges samples;

HtSample* ht_sample_at(uintptr_t address)
{
   return (HtSample*)ht_ranges_at(&samples, address);
}

HtSample* ht_sample_from(uintptr_t address)
{
   return (HtSample*)ht_ranges_from(&samples, address);
}

HtSample* ht_sample_up_to(uintptr_t address)
{
   return (HtSample*)ht_ranges_up_to(&samples, address);
}

bool ht_sample_map_add(const HtBlock* block)
{
   if (ht_sample_at(block->address))
      return false;
   HtSample* sample = ht_alloc("ht.samples", sizeof *sample);
   *sample = (HtSample){.key = {.start = block->address, .szB = 1}, .block = *block};
   ht_ranges_add(&samples, &sample->key);
   return true;
}

bool ht_sample_map_remove(uintptr_t address, HtBlock* block)
{
   HtSample* sample = ht_sample_at(address);
   if (!sample)
      return false;
   *block = sample->block;
   ht_ranges_remove(&samples, &sample->key);
   ht_free(sample);
   return true;
}
