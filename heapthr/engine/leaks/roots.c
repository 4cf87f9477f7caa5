/* Regions, objects and threads each claim ranges of addresses, and the surest claim wins. A wrong
 * claim can only misname a root: what is scanned depends on the regions and dead stacks alone.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/leaks/roots.h"

#include "engine/base/elf.h"
#include "engine/host/blocks.h"
#include "engine/host/memory.h"
#include "engine/host/symbols.h"

/* How far from the thread pointer the C library's descriptor of a thread holds the values of
 * pthread_setspecific. On x86 the descriptor tops its stack's mapping, so a larger size would reach
 * into the next mapping. */
#if defined(__x86_64__) || defined(__i386__)
#define THREAD_RECORD_SZB (200 * sizeof(uintptr_t))
#else
#define THREAD_RECORD_SZB (320 * sizeof(uintptr_t))
#endif

/* The grounds for a claim, from the least sure to the surest. */
typedef enum { BY_REGION, BY_STACK_BOUNDS, BY_TLS_SIZE, BY_OBJECT, AS_DEAD, BY_FRAMES } Ground;

typedef struct {
   HtRootArea area;
   Ground ground;
} Claim;

/* From one end of a claim to the next. */
typedef struct {
   uintptr_t start;
   const Claim* winner;
   bool is_in_region;
} Stretch;

typedef struct {
   HtText object;
   uintptr_t bias;
} Loaded;

static HT_VECTOR(Claim) claims;
static HT_VECTOR(HtRootArea) areas;
static HtMarks is_object; /* the texts that are the path of a loaded object */
static HT_VECTOR(Loaded) loaded;
static size_t tls_szB; /* of all objects together */
static HtIndex root_index;

/* Neighbouring words mostly have one root. */
static struct {
   const HtRootArea* area;
   uintptr_t symbol;
   uint32_t root;
} latest;

/*--- Claims ---*/

static void claim(Ground ground, HtRootArea area)
{
   if (area.start < area.end)
      *ht_push(claims) = (Claim){area, ground};
}

static void claim_object(const char* path, uintptr_t load_bias, uintptr_t bss_start, size_t bss_szB)
{
   const HtText object = ht_text_of(path);
   ht_marks_admit(&is_object, object);
   ht_mark(&is_object, object);
   *ht_push(loaded) = (Loaded){object, load_bias};
   claim(BY_OBJECT, (HtRootArea){bss_start, bss_start + bss_szB, HT_ROOT_GLOBAL, object, HT_NONE});
}

static HtText object_of(const HtRegion* region)
{
   const HtText text = region->path ? ht_text_find(region->path) : 0;
   return ht_is_marked(&is_object, text) ? text : 0;
}

static void claim_region(const HtRegion* region)
{
   const HtText object = object_of(region);
   if (object && !region->writable && region->offset == 0)
      tls_szB += ht_elf_tls_szB(region->start);
   if (region->readable && region->writable && !region->is_heap)
      claim(BY_REGION, (HtRootArea){region->start, region->end,
                                    object ? HT_ROOT_GLOBAL : HT_ROOT_MAPPING, object, HT_NONE});
}

static void claim_thread(const HtThreadAreas* thread)
{
   HtRootArea stack = {thread->live_start, thread->stack_end, HT_ROOT_STACK, 0, thread->record};
   claim(BY_STACK_BOUNDS, stack);
   stack.end = HT_MIN(stack.end, thread->first_sp);
   claim(BY_FRAMES, stack);
   claim(AS_DEAD, (HtRootArea){.start = thread->dead_start, .end = thread->live_start});

#if defined(__x86_64__) || defined(__i386__)
   size_t below_szB = tls_szB, above_szB = THREAD_RECORD_SZB;
#else
   size_t below_szB = THREAD_RECORD_SZB, above_szB = tls_szB;
#endif
   uintptr_t pointer = thread->thread_pointer;
   if (pointer > below_szB)
      claim(BY_TLS_SIZE,
            (HtRootArea){pointer - below_szB, pointer + above_szB, HT_ROOT_TLS, 0, thread->record});
}

/*--- From claims to areas ---*/

static int by_start(const void* a, const void* b)
{
   uintptr_t first = ((const Stretch*)a)->start, second = ((const Stretch*)b)->start;
   return first < second ? -1 : first > second;
}

static Stretch* first_from(Stretch* stretches, size_t count, uintptr_t start)
{
   while (count > 0) {
      size_t half = count / 2;
      bool is_later = stretches[half].start < start;
      stretches += is_later ? half + 1 : 0;
      count = is_later ? count - half - 1 : half;
   }
   return stretches;
}

static void settle_claims(void)
{
   size_t count = 2 * claims.n;
   Stretch* stretches = ht_alloc("ht.leaks.stretches", count * sizeof(Stretch));
   for (size_t i = 0; i < claims.n; i++) {
      stretches[2 * i].start = claims.at[i].area.start;
      stretches[2 * i + 1].start = claims.at[i].area.end;
   }
   ht_sort(stretches, count, sizeof(Stretch), by_start);

   for (const Claim* each = claims.at; each < claims.at + claims.n; each++)
      for (Stretch* stretch = first_from(stretches, count, each->area.start);
           stretch->start < each->area.end; stretch++) {
         stretch->is_in_region |= each->ground == BY_REGION;
         if (!stretch->winner || each->ground >= stretch->winner->ground)
            stretch->winner = each;
      }

   for (const Stretch* stretch = stretches; stretch + 1 < stretches + count; stretch++)
      if (stretch->is_in_region && stretch->winner->ground != AS_DEAD) {
         HtRootArea* area = ht_push(areas);
         *area = stretch->winner->area;
         area->start = stretch[0].start;
         area->end = stretch[1].start;
      }
   ht_free(stretches);
}

const HtRootArea* ht_roots_find(size_t* count)
{
   claims.n = areas.n = loaded.n = 0;
   latest.area = NULL;
   is_object.n = tls_szB = 0;
   ht_symbols_each_object(claim_object);
   ht_memory_each_region(claim_region);
   ht_memory_each_thread(claim_thread);
   settle_claims();
   *count = areas.n;
   return areas.at;
}

/*--- Names ---*/

static uint32_t number_of(HtRoot root)
{
   uint32_t hash = ht_hash((unsigned long long)root.kind << 32 | root.name,
                           (unsigned long long)root.object << 32 | root.record);
   for (HtProbe probe = ht_index_probe(&root_index, hash); ht_index_next(&probe);)
      if (ht_memcmp(&ht_retention.roots.at[probe.number], &root, sizeof root) == 0)
         return probe.number;
   ht_index_add(&root_index, hash, ht_retention.roots.n);
   *ht_push(ht_retention.roots) = root;
   return ht_retention.roots.n - 1;
}

/* An object may be loaded twice, so this takes the nearest copy below. */
static uintptr_t address_in_object(HtText object, uintptr_t address)
{
   uintptr_t bias = 0;
   for (const Loaded* each = loaded.at; each < loaded.at + loaded.n; each++)
      if (each->object == object && each->bias <= address)
         bias = HT_MAX(bias, each->bias);
   return address - bias;
}

uint32_t ht_root_at(const HtRootArea* area, uintptr_t address, uint64_t* offset)
{
   static const char* const kinds[HT_N_ROOT_KINDS] = {
      [HT_ROOT_GLOBAL] = "global",
      [HT_ROOT_TLS] = "tls",
      [HT_ROOT_STACK] = "stack",
      [HT_ROOT_MAPPING] = "mapping",
   };
   const uintptr_t symbol = area->kind == HT_ROOT_GLOBAL ? ht_symbols_variable_start(address) : 0;
   *offset = symbol ? address - symbol : HT_NO_OFFSET;
   if (address && latest.area == area && latest.symbol == symbol)
      return latest.root;

   HtRoot root = {
      .kind = ht_text_of(kinds[area->kind]), .object = area->object, .record = area->record};
   if (symbol) {
      root.name = ht_text_of(ht_symbols_variable_name(address));
      root.address = address_in_object(area->object, symbol);
   }
   latest.area = address ? area : NULL;
   latest.symbol = symbol;
   latest.root = number_of(root);
   return latest.root;
}
