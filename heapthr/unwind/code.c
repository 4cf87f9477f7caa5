/* A hash table with linear probing. A table that has been outgrown is kept, since a search may
 * still be in it, and serves again once all is forgotten.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "unwind/code.h"

enum { FIRST_BITS = 10, MAX_BITS = 21, ROLE_BITS = 8 };

typedef struct {
   uint64_t key; /* the address, then the role; 0 in a free entry */
   union {
      HtRule rule;
      uint64_t rule_word;
   };
} Entry;

static Entry first_table[1 << FIRST_BITS];
static Entry* tables[MAX_BITS + 1] = {[FIRST_BITS] = first_table};
static uint32_t bits = FIRST_BITS; /* of the table in use, which is at most half full */
static uint32_t n_used;

static inline size_t home_of(uint64_t ip, uint32_t n_bits)
{
   return (ip * 0x9E3779B97F4A7C15u) >> (64 - n_bits);
}

static inline size_t next_of(size_t i, uint32_t n_bits)
{
   return (i + 1) & (((size_t)1 << n_bits) - 1);
}

HtCode ht_code_find(uintptr_t ip)
{
   const uint32_t n_bits = __atomic_load_n(&bits, __ATOMIC_ACQUIRE);
   for (size_t i = home_of(ip, n_bits);; i = next_of(i, n_bits)) {
      const Entry* entry = &tables[n_bits][i];
      const uint64_t key = __atomic_load_n(&entry->key, __ATOMIC_ACQUIRE);
      if (key == 0)
         return (HtCode){.stray = true};
      if (key >> ROLE_BITS == ip) {
         const Entry copy = {.rule_word = __atomic_load_n(&entry->rule_word, __ATOMIC_ACQUIRE)};
         /* The entry may have been cleared and used again in between. */
         const bool has_changed = __atomic_load_n(&entry->key, __ATOMIC_RELAXED) != key;
         return (HtCode){.rule = copy.rule, .role = (uint8_t)key, .stray = has_changed};
      }
   }
}

static void put(Entry entry, uint32_t n_bits)
{
   size_t i = home_of(entry.key >> ROLE_BITS, n_bits);
   while (tables[n_bits][i].key != 0)
      i = next_of(i, n_bits);
   __atomic_store_n(&tables[n_bits][i].rule_word, entry.rule_word, __ATOMIC_RELEASE);
   __atomic_store_n(&tables[n_bits][i].key, entry.key, __ATOMIC_RELEASE);
}

static void clear(uint32_t n_bits)
{
   for (size_t i = 0; i < (size_t)1 << n_bits; i++)
      __atomic_store_n(&tables[n_bits][i].key, 0, __ATOMIC_RELAXED);
}

static bool grow(void)
{
   const uint32_t more = bits + 1;
   if (more > MAX_BITS ||
       (!tables[more] && !(tables[more] = ht_code_memory(sizeof(Entry) << more))))
      return false;
   clear(more);
   for (size_t i = 0; i < (size_t)1 << bits; i++)
      if (tables[bits][i].key != 0)
         put(tables[bits][i], more);
   __atomic_store_n(&bits, more, __ATOMIC_RELEASE);
   return true;
}

void ht_code_add(uintptr_t ip, HtCode code)
{
   const uint64_t key = (uint64_t)ip << ROLE_BITS | code.role;
   if (ip == 0 || key >> ROLE_BITS != ip)
      return;
   if (n_used == (1u << bits) / 2 && !grow())
      ht_code_forget();
   n_used++;
   put((Entry){.key = key, .rule = code.rule}, bits);
}

void ht_code_forget(void)
{
   clear(FIRST_BITS);
   n_used = 0;
   __atomic_store_n(&bits, FIRST_BITS, __ATOMIC_RELEASE);
}
