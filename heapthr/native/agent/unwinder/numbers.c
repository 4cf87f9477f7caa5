/* A hash table with linear probing, of 16 bytes for each stack however deep. A table that has been
 * outgrown stays mapped, since a search may still be in it, but gives its memory back.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/unwinder/numbers.h"

#include "native/agent/pages.h"
#include "native/agent/send.h"
#include "native/agent/unwinder/objects.h"
#include "native/agent/unwinder/tables.h"

enum { FIRST_BITS = 12, MAX_BITS = 22 };

typedef struct {
   uint64_t high; /* 0 in a free entry */
   uint32_t low, number;
} Entry;

static Entry* tables[MAX_BITS + 1];
static uint32_t bits; /* of the table in use, or 0 if there is none. The others are empty */
static uint32_t n_used;
static uint32_t last_number;

static inline uint64_t mixed(uint64_t hash, uint64_t word, uint64_t factor)
{
   hash = (hash ^ word) * factor;
   return hash ^ hash >> 32;
}

HtFingerprint ht_fingerprint_of(const HtTrace* trace)
{
   const uint64_t first = 0x9E3779B97F4A7C15u, second = 0xC2B2AE3D27D4EB4Fu;
   const uint64_t salt = ht_objects_salt(trace->ips, trace->n_ips);
   uint64_t a = mixed(trace->cut, salt, first), b = mixed(trace->n_ips, salt, second);
   for (uint32_t i = 0; i < trace->n_ips; i++) {
      a = mixed(a, trace->ips[i], first);
      b = mixed(b, trace->ips[i], second);
   }
   return (HtFingerprint){mixed(a, 0, first) | 1, (uint32_t)mixed(b, 0, second)};
}

/* The entry that has this fingerprint, or else the free one where it belongs. */
static Entry* entry_for(HtFingerprint print, uint32_t n_bits)
{
   for (size_t i = print.high >> (64 - n_bits);; i = (i + 1) & (((size_t)1 << n_bits) - 1)) {
      Entry* entry = &tables[n_bits][i];
      const uint64_t high = __atomic_load_n(&entry->high, __ATOMIC_ACQUIRE);
      if (high == 0 || (high == print.high && entry->low == print.low))
         return entry;
   }
}

static uint32_t find(HtFingerprint print)
{
   const uint32_t n_bits = __atomic_load_n(&bits, __ATOMIC_ACQUIRE);
   if (n_bits == 0)
      return 0;
   const Entry* entry = entry_for(print, n_bits);
   const bool found = __atomic_load_n(&entry->high, __ATOMIC_ACQUIRE) == print.high;
   const uint32_t number = __atomic_load_n(&entry->number, __ATOMIC_ACQUIRE);
   /* The table may have been emptied in between. */
   return found && __atomic_load_n(&entry->high, __ATOMIC_RELAXED) == print.high ? number : 0;
}

static void put(HtFingerprint print, uint32_t number, uint32_t n_bits)
{
   Entry* entry = entry_for(print, n_bits);
   entry->low = print.low;
   __atomic_store_n(&entry->number, number, __ATOMIC_RELEASE);
   __atomic_store_n(&entry->high, print.high, __ATOMIC_RELEASE);
}

static void switch_to(uint32_t n_bits)
{
   const uint32_t old = bits;
   __atomic_store_n(&bits, n_bits, __ATOMIC_RELEASE);
   if (old != 0)
      ht_agent_clear(tables[old], sizeof(Entry) << old);
}

static bool grow(void)
{
   const uint32_t more = bits ? bits + 1 : FIRST_BITS;
   if (more > MAX_BITS || (!tables[more] && !(tables[more] = ht_agent_map(sizeof(Entry) << more))))
      return false;
   for (size_t i = 0; bits && i < (size_t)1 << bits; i++) {
      const Entry entry = tables[bits][i];
      if (entry.high != 0)
         put((HtFingerprint){entry.high, entry.low}, entry.number, more);
   }
   switch_to(more);
   return true;
}

static void add(HtFingerprint print, uint32_t number)
{
   if (n_used >= (1u << bits) / 4 * 3 && !grow()) {
      ht_numbers_forget();
      return;
   }
   n_used++;
   put(print, number, bits);
}

uint32_t ht_number_of(const HtTrace* trace, bool* seen)
{
   *seen = true;
   if (trace->n_ips == 0)
      return 0;
   const uint32_t version = ht_tables_version();
   const HtFingerprint print = ht_fingerprint_of(trace);
   uint32_t number = ht_tables_hold() ? find(print) : 0;
   if (number != 0)
      return number;

   *seen = false;
   number = __atomic_add_fetch(&last_number, 1, __ATOMIC_RELAXED);
   if (!ht_send(HT_EVENT_STACK, number, trace->cut, trace->ips, trace->n_ips * sizeof *trace->ips))
      return 0;
   if (ht_tables_try_lock(version)) {
      add(print, number);
      ht_tables_unlock();
   }
   return number;
}

void ht_numbers_forget(void)
{
   switch_to(0);
   n_used = 0;
}

void ht_numbers_restart(void)
{
   __atomic_store_n(&last_number, 0, __ATOMIC_RELAXED);
}
