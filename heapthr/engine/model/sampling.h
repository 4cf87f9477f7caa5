/* The weight of a sampled block, which the agent and the engine must agree on.
 *
 * Under --sample, a block is recorded with a chance of exactly one in its weight, and then counts
 * as that many blocks of its size. So every counter is an estimate without bias, and stays a whole
 * number; and since the weight follows from the size, a free takes back what the allocation added.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_MODEL_SAMPLING_H
#define HT_MODEL_SAMPLING_H

#include "engine/host/port.h"

/* Sample points fall on the allocated bytes at random, `sample_szB` apart on average. A block spans
 * one byte more than its size, so that an empty one can be hit. With x = span / sample_szB, it is
 * hit once in 1 / (1 - e^-x) times, which is below 1 / x + 0.6. The weight is the next whole
 * number. report/query/margins.py has the same rule. */
static inline uint64_t ht_sample_weight(uint64_t szB, uint64_t sample_szB)
{
   const uint64_t span = szB + 1;
   return szB >= sample_szB ? 1 : (5 * sample_szB + 3 * span) / (5 * span) + 1;
}

#endif
