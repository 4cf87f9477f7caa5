/* A tally counts blocks and bytes by a pair of numbers, such as a site and a bucket. Entries count
 * from 0 in order of first use.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_MODEL_TALLY_H
#define HT_MODEL_TALLY_H

#include "engine/model/containers.h"

typedef struct {
   uint32_t first, second;
   uint64_t blocks, bytes;
} HtTallyEntry;

/* Empty when zeroed. */
typedef struct {
   HT_VECTOR(HtTallyEntry) entries;
   HtMarks changed; /* since the last snapshot */
   HtIndex index;
} HtTally;

/* Counts blocks of one size. */
void ht_tally_add_many(HtTally* tally, uint32_t first, uint32_t second, uint64_t blocks,
                       uint64_t szB);

static inline void ht_tally_add(HtTally* tally, uint32_t first, uint32_t second, uint64_t szB)
{
   ht_tally_add_many(tally, first, second, 1, szB);
}

/* Empties the tally and frees its memory. */
void ht_tally_clear(HtTally* tally);

#endif
