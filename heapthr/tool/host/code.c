/* A hash table of addresses, with linear probing, and a map of the segments that they lie in. The
 * map lets the many mappings that hold no code come and go at the cost of one look-up.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/host/code.h"

#include "engine/host/port.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_mallocfree.h"
#include "pub_tool_rangemap.h"

enum { FIRST_BITS = 10, ROLE_BITS = 8 };

typedef struct {
   ULong ip : 64 - ROLE_BITS; /* 0 in a free entry */
   ULong role : ROLE_BITS;
   HtRule rule;
} Entry;

static Entry* entries; /* at most half full */
static UInt bits, n_used;
static RangeMap* segments; /* 1 where there may be an entry, 0 elsewhere */

static Entry* place_of(Addr ip)
{
   UWord i = (ip * 0x9E3779B97F4A7C15ull) >> (64 - bits);
   while (entries[i].ip != ip && entries[i].ip != 0)
      i = (i + 1) & (((UWord)1 << bits) - 1);
   return &entries[i];
}

static void make_table(UInt new_bits)
{
   bits = new_bits;
   entries = ht_alloc("ht.stacks.code", sizeof(Entry) << bits);
}

static void grow(void)
{
   Entry* old = entries;
   const UWord n_old = (UWord)1 << bits;
   make_table(bits + 1);
   for (UWord i = 0; i < n_old; i++)
      if (old[i].ip != 0)
         *place_of(old[i].ip) = old[i];
   ht_free(old);
}

static __attribute__((noinline)) const Entry* learn(Addr ip)
{
   const NSegment* segment = VG_(am_find_nsegment)(ip);
   if (ip == 0 || !segment || !segment->hasX)
      return NULL;
   /* Any allocation of ours may add a segment, and so move this one in the core's array. */
   const Addr start = segment->start, end = segment->end;
   const HChar* path = VG_(am_get_filename)(segment);
   UWord first, last, known;
   VG_(lookupRangeMap)(&first, &last, &known, segments, ip);
   if (!known)
      VG_(bindRangeMap)(segments, start, end, 1);

   if (++n_used > (1u << bits) / 2)
      grow();
   Entry* entry = place_of(ip);
   entry->ip = ip;
   entry->role = ht_role_of(ip, path);
   entry->rule = ht_rule_at(ip);
   return entry;
}

void ht_code_init(void)
{
   n_used = 0;
   make_table(FIRST_BITS);
   segments = VG_(newRangeMap)(VG_(malloc), "ht.stacks.segments", VG_(free), 0);
}

HtCode ht_code_at(Addr ip)
{
   const Entry* entry = place_of(ip);
   if (HT_UNLIKELY(entry->ip == 0) && !(entry = learn(ip)))
      return (HtCode){.role = HT_ROLE_BEYOND, .stray = True};
   return (HtCode){.rule = entry->rule, .role = entry->role};
}

void ht_code_forget(void)
{
   ht_free(entries);
   VG_(deleteRangeMap)(segments);
   ht_code_init();
}

Bool ht_code_forget_range(Addr start, SizeT szB)
{
   if (!segments || szB == 0)
      return False;
   UWord first, last, known;
   VG_(lookupRangeMap)(&first, &last, &known, segments, start);
   if (!known && szB - 1 <= last - start)
      return False;
   ht_code_forget();
   return True;
}
