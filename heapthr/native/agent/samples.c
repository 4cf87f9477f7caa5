/* The set is a series of hash tables, each four times the one before. An address goes into the
 * first whose bucket has room, and never moves, so there is no rehash and no tombstone.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/samples.h"

#include "native/agent/early_blocks.h"
#include "native/agent/pages.h"

enum { FIRST_BITS = 9, N_TABLES = 8, BUCKET_SIZE = 8 };

/* One cache line. */
typedef struct {
   const void* blocks[BUCKET_SIZE];
} Bucket;

static Bucket* tables[N_TABLES]; /* mapped in order, when first needed */
static uint8_t* filter;

static unsigned bits_of(unsigned table)
{
   return FIRST_BITS + 2 * table;
}

static size_t size_of(unsigned table)
{
   return sizeof(Bucket) << bits_of(table);
}

static Bucket* bucket_in(unsigned table, const void* block)
{
   return &tables[table][(uintptr_t)block * 0x9E3779B97F4A7C15u >> (64 - bits_of(table))];
}

const uint8_t* ht_samples_start(bool is_inherited)
{
   if (!filter) {
      filter = ht_agent_map(HT_SAMPLE_FILTER_szB);
   } else if (!is_inherited) {
      ht_agent_clear(filter, HT_SAMPLE_FILTER_szB);
      for (unsigned table = 0; table < N_TABLES && tables[table]; table++)
         ht_agent_clear(tables[table], size_of(table));
   }
   /* This spares `free` a test of its own for early blocks. */
   for (size_t at = 0; filter && at < HT_EARLY_STORE_szB; at += 16)
      filter[ht_sample_filter_index(&ht_early_store[at])] = HT_MOST_COUNTED_SAMPLES;
   return filter;
}

/* An entry of the filter, after a block has been added or removed. */
static uint8_t changed(uint8_t entry, const void* block, bool is_added)
{
   if (entry == 0)
      return is_added ? ht_sample_mark(block) : 0;
   if (entry == HT_MOST_COUNTED_SAMPLES)
      return entry;
   const uint8_t n_samples = entry < HT_MOST_COUNTED_SAMPLES ? entry : 1;
   return is_added ? n_samples + 1 : n_samples - 1;
}

static void count(const void* block, bool is_added)
{
   uint8_t* entry = &filter[ht_sample_filter_index(block)];
   uint8_t old = HT_LOAD(*entry);
   while (!__atomic_compare_exchange_n(entry, &old, changed(old, block, is_added), false,
                                       __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
      continue;
}

static bool replace(Bucket* bucket, const void* from, const void* to)
{
   for (const void** place = bucket->blocks; place < bucket->blocks + BUCKET_SIZE; place++) {
      const void* expected = from;
      if (HT_LOAD(*place) == from &&
          __atomic_compare_exchange_n(place, &expected, to, false, __ATOMIC_ACQ_REL,
                                      __ATOMIC_RELAXED))
         return true;
   }
   return false;
}

static bool make_table(unsigned table)
{
   if (HT_LOAD(tables[table]))
      return true;
   Bucket *none = NULL, *buckets = ht_agent_map(size_of(table));
   if (buckets && !__atomic_compare_exchange_n(&tables[table], &none, buckets, false,
                                               __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
      ht_agent_unmap(buckets, size_of(table));
   return buckets != NULL;
}

bool ht_samples_add(const void* block)
{
   for (unsigned table = 0; table < N_TABLES && make_table(table); table++) {
      if (replace(bucket_in(table, block), NULL, block)) {
         count(block, true);
         return true;
      }
   }
   return false;
}

bool ht_samples_remove(const void* block)
{
   for (unsigned table = 0; table < N_TABLES && HT_LOAD(tables[table]); table++) {
      if (replace(bucket_in(table, block), block, NULL)) {
         count(block, false);
         return true;
      }
   }
   return false;
}
