/* The addresses of the live sampled blocks, so that only their frees are sent.
 *
 * A filter stands before the set, with a byte for each KiB of addresses, modulo a GiB. Nearly every
 * free finds a 0 there, and is done. A KiB with one sample mostly has its mark, which tells where
 * in the KiB it lies, so that its neighbors' frees are done too. Otherwise the byte counts the
 * samples. No call takes a lock.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_AGENT_SAMPLES_H
#define HT_AGENT_SAMPLES_H

#include "native/agent/session.h"

/* A count that has reached HT_MOST_COUNTED_SAMPLES stays there. Marks are above it. */
enum { HT_SAMPLE_FILTER_szB = 1 << 20, HT_MOST_COUNTED_SAMPLES = 127 };

HT_INLINE size_t ht_sample_filter_index(const void* block)
{
   return ((uintptr_t)block >> 10) % HT_SAMPLE_FILTER_szB;
}

HT_INLINE uint8_t ht_sample_mark(const void* block)
{
   return (uint8_t)((uintptr_t)block >> 3 | (HT_MOST_COUNTED_SAMPLES + 1));
}

/* True only if the session samples, and this block is surely neither a sample nor an early block.
 * It writes nothing. */
HT_INLINE bool ht_samples_lack(const void* block)
{
   const uint8_t* filter = __atomic_load_n(&ht_gate.sample_filter, __ATOMIC_RELAXED);
   if (HT_UNLIKELY(!filter))
      return false;
   const uint8_t entry = __atomic_load_n(&filter[ht_sample_filter_index(block)], __ATOMIC_RELAXED);
   return HT_LIKELY(!entry) || (entry > HT_MOST_COUNTED_SAMPLES && entry != ht_sample_mark(block));
}

/* Call as a sampling session begins. The set is then empty, unless it `is_inherited` by a forked
 * child. Returns the filter, or NULL without memory. */
const uint8_t* ht_samples_start(bool is_inherited);

/* False if there is no room. */
bool ht_samples_add(const void* block);
/* False if the block is no sample. Unless it is one, nothing is written. */
bool ht_samples_remove(const void* block);

#endif
