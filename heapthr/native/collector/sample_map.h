/* The live blocks of a sampled run. They are few and far apart, so block_map.c, whose size follows
 * the heap's, hands them on to this map, whose size follows their number.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_SAMPLE_MAP_H
#define HT_COLLECTOR_SAMPLE_MAP_H

#include "engine/host/blocks.h"
#include "engine/model/ranges.h"

typedef struct {
   HtRange key; /* its first byte */
   HtBlock block;
   uint64_t birth;
} HtSample;

/* The sample that starts at `address`, or NULL. */
HtSample* ht_sample_at(uintptr_t address);
/* The lowest that starts at or above `address`, or NULL. */
HtSample* ht_sample_from(uintptr_t address);
/* The highest that starts at or below `address`, or NULL. */
HtSample* ht_sample_up_to(uintptr_t address);

/* False if one starts there already. */
bool ht_sample_map_add(const HtBlock* block);
/* False if none starts there. */
bool ht_sample_map_remove(uintptr_t address, HtBlock* block);

#endif
