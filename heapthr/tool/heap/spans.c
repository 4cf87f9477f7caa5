/* Splits and joins spans, and decides when free memory goes back to the system.
 *
 * A span that is given back lies idle, and is the first choice for the next taker. When too much
 * lies idle, all of it is discarded and becomes clean. Free neighbours in one state are joined.
 *
 * The map is never cleared. Descriptions are never freed and spans never overlap, so an entry is
 * right exactly if its span holds the address.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/heap/spans.h"

#include "tool/heap/bytes.h"

#define MIB ((size_t)1 << 20)
/* Regions grow with the heap, since a limit on address space, and mlockall, count all of them. */
#define LEAST_REGION_SZB (4 * MIB)
#define MOST_REGION_SZB (sizeof(uintptr_t) > 4 ? 64 * MIB : 16 * MIB)
/* Address space that the heap leaves, so that Valgrind lives on when the program has run out. */
#define LEAST_HEADROOM_SZB (16 * MIB)
#define MOST_HEADROOM_SZB (sizeof(uintptr_t) > 4 ? 256 * MIB : 64 * MIB)
#define LARGEST_SZB (SIZE_MAX / 2 - 4 * HT_GRANULE_SZB)

#define IDLE_LIMIT_SZB (16 * MIB)
/* A program that keeps taking back what was discarded may leave this much more idle. */
#define LOOP_LIMIT_SZB (256 * MIB)
#define ROUNDS_OF_A_LOOP 4

#define BIN_BITS 2
#define BINS 128
#define TRIES_IN_A_BIN 8
#define DESCRIPTIONS_AT_ONCE 128

/* One mapping. Its spans tile [start, end), and the margin on each side absorbs small overruns. */
struct HtHeapRegion {
   uintptr_t start, end;
   uintptr_t mapping;
   size_t mapping_szB;
   HtHeapRegion *next, *previous;
};

HtSpan** ht_span_leaves[HT_LEAVES];

static HtHeapRegion* regions;
static size_t mapped_szB; /* by all regions */
static HtSpan* unused_descriptions;
static HtSpan *clean_bins[BINS], *idle_bins[BINS];
static size_t idle_szB;

/* Only big buffers count here. Beside the work of filling slabs, page faults cost little. */
static struct {
   size_t retaken_szB;   /* clean bytes taken since the last purge */
   size_t round_szB;     /* the same, in the round before */
   unsigned rounds;      /* in a record, that took about as much */
   size_t allowance_szB; /* beyond IDLE_LIMIT_SZB */
} loop;

static uintptr_t round_up(uintptr_t number, size_t unit)
{
   return (number + unit - 1) & ~(uintptr_t)(unit - 1);
}

static uintptr_t end_of(const HtSpan* span)
{
   return span->start + span->szB;
}

/*--- The map ---*/

static void map_granule(size_t granule, HtSpan* span)
{
   ht_assert(granule / HT_LEAF_GRANULES < HT_LEAVES);
   HtSpan*** leaf = &ht_span_leaves[granule / HT_LEAF_GRANULES];
   if (!*leaf)
      *leaf = ht_alloc_sparse(HT_LEAF_GRANULES * sizeof(HtSpan*));
   (*leaf)[granule % HT_LEAF_GRANULES] = span;
}

/* A big span is entered only at its ends and at ever rounder granules between, as in a Fenwick
 * tree. Clearing the low bits of any of its granules, one by one, meets one of those. */
static void map_span(HtSpan* span)
{
   size_t last = (end_of(span) - 1) >> HT_GRANULE_BITS;
   for (size_t granule = span->start >> HT_GRANULE_BITS; granule < last;
        granule += span->szB <= HT_HINTED_SZB ? 1 : granule & -granule)
      map_granule(granule, span);
   map_granule(last, span);
}

HtSpan* ht_span_around(uintptr_t address)
{
   for (size_t granule = address >> HT_GRANULE_BITS; granule; granule &= granule - 1) {
      HtSpan* span = ht_span_hint(granule << HT_GRANULE_BITS);
      if (span && address - span->start < span->szB)
         return span;
   }
   return NULL;
}

static HtSpan* span_before(const HtSpan* span)
{
   return span->start == span->region->start ? NULL : ht_span_hint(span->start - 1);
}

static HtSpan* span_after(const HtSpan* span)
{
   return end_of(span) == span->region->end ? NULL : ht_span_hint(end_of(span));
}

/*--- Descriptions ---*/

static void drop_description(HtSpan* span)
{
   *span = (HtSpan){.state = HT_SPAN_NONE, .next = unused_descriptions};
   unused_descriptions = span;
}

static HtSpan* describe(HtHeapRegion* region, uintptr_t start, size_t szB)
{
   if (!unused_descriptions) {
      void* memory = ht_alloc("ht.heap.spans", (DESCRIPTIONS_AT_ONCE + 1) * sizeof(HtSpan));
      HtSpan* batch = (HtSpan*)round_up((uintptr_t)memory, _Alignof(HtSpan));
      for (size_t i = DESCRIPTIONS_AT_ONCE; i > 0; i--)
         drop_description(&batch[i - 1]);
   }
   HtSpan* span = unused_descriptions;
   unused_descriptions = span->next;
   *span = (HtSpan){.start = start, .szB = szB, .region = region};
   return span;
}

/*--- Free spans ---*/

static bool is_free(const HtSpan* span)
{
   return span->state == HT_SPAN_CLEAN || span->state == HT_SPAN_IDLE;
}

static unsigned bin_for(size_t szB)
{
   unsigned bin = ht_log_bin(szB >> HT_GRANULE_BITS, BIN_BITS);
   return bin < BINS ? bin : BINS - 1;
}

static HtSpan** list_of(const HtSpan* span)
{
   return &(span->state == HT_SPAN_IDLE ? idle_bins : clean_bins)[bin_for(span->szB)];
}

static void remove_free(const HtSpan* span)
{
   ht_span_unlink(list_of(span), span);
   if (span->state == HT_SPAN_IDLE)
      idle_szB -= span->szB;
}

/* Lists a span that is in no list as free, after joining it with its like on both sides. */
static void add_free(HtSpan* span, HtSpanState state)
{
   HtSpan* neighbours[] = {span_before(span), span_after(span)};
   for (size_t i = 0; i < HT_COUNT_OF(neighbours); i++) {
      HtSpan* neighbour = neighbours[i];
      if (!neighbour || neighbour->state != state)
         continue;
      remove_free(neighbour);
      if (neighbour->start < span->start)
         span->start = neighbour->start;
      span->szB += neighbour->szB;
      drop_description(neighbour);
   }
   span->state = state;
   map_span(span);
   ht_span_link(list_of(span), span);
   if (state == HT_SPAN_IDLE)
      idle_szB += span->szB;
}

/* Narrows a span that is in no list to a taken [start, start + szB). The rest becomes `state`. */
static void trim(HtSpan* span, uintptr_t start, size_t szB, HtSpanState state)
{
   uintptr_t old_start = span->start, old_end = end_of(span);
   span->start = start;
   span->szB = szB;
   span->state = HT_SPAN_TAKEN;
   map_span(span);
   if (old_start < start)
      add_free(describe(span->region, old_start, start - old_start), state);
   if (end_of(span) < old_end)
      add_free(describe(span->region, end_of(span), old_end - end_of(span)), state);
}

static HtSpan* find_free(HtSpan* const* bins, size_t szB)
{
   /* Only the first bin can hold spans that are too small. */
   for (unsigned bin = bin_for(szB); bin < BINS; bin++) {
      HtSpan* span = bins[bin];
      for (unsigned tries = 0; span && tries < TRIES_IN_A_BIN; span = span->next, tries++)
         if (span->szB >= szB)
            return span;
   }
   return NULL;
}

/*--- Regions ---*/

/* Beyond the least, the tool needs room to write the profile of a large heap, and for the records
 * of the slabs that the newest region may come to hold. */
static bool has_headroom(size_t newest_szB)
{
   const size_t szB = LEAST_HEADROOM_SZB + mapped_szB / 32 + HT_MIN(newest_szB, MOST_REGION_SZB);
   return ht_can_map(HT_MIN(szB, MOST_HEADROOM_SZB));
}

/* Returns the new region's one span, which is clean. */
static HtSpan* add_region(size_t szB, bool for_one_span)
{
   size_t mapping_szB = szB + 2 * HT_GRANULE_SZB;
   uintptr_t mapping = ht_map(mapping_szB);
   if (!mapping)
      return NULL;
   if (!has_headroom(for_one_span ? 0 : szB)) {
      ht_unmap(mapping, mapping_szB);
      return NULL;
   }
   uintptr_t start = round_up(mapping + 1, HT_GRANULE_SZB);
   HtHeapRegion* region = ht_alloc("ht.heap.region", sizeof *region);
   *region = (HtHeapRegion){start, start + szB, mapping, mapping_szB, regions, NULL};
   if (regions)
      regions->previous = region;
   regions = region;
   mapped_szB += mapping_szB;

   HtSpan* span = describe(region, start, szB);
   add_free(span, HT_SPAN_CLEAN);
   return span;
}

/* A region of the usual size, or a smaller one where room is short, that can hold `szB` bytes. */
static HtSpan* add_region_for(size_t szB)
{
   const size_t usual_szB = HT_MIN(HT_MAX(mapped_szB / 2, LEAST_REGION_SZB), MOST_REGION_SZB);
   for (size_t tried_szB = usual_szB; tried_szB / 4 >= szB; tried_szB /= 2) {
      HtSpan* span = add_region(round_up(tried_szB, HT_GRANULE_SZB), false);
      if (span)
         return span;
   }
   return add_region(szB, true);
}

static void remove_region(HtSpan* only_span)
{
   HtHeapRegion* region = only_span->region;
   remove_free(only_span);
   drop_description(only_span);
   *(region->previous ? &region->previous->next : &regions) = region->next;
   if (region->next)
      region->next->previous = region->previous;
   mapped_szB -= region->mapping_szB;
   ht_unmap(region->mapping, region->mapping_szB);
   ht_free(region);
}

/*--- Giving memory back ---*/

static void purge(void)
{
   for (unsigned bin = 0; bin < BINS; bin++)
      while (idle_bins[bin]) {
         HtSpan* span = idle_bins[bin];
         remove_free(span);
         ht_discard(span->start, span->szB);
         add_free(span, HT_SPAN_CLEAN);
         if (span->szB == span->region->end - span->region->start)
            remove_region(span);
      }
}

static bool too_much_is_idle(void)
{
   return idle_szB > IDLE_LIMIT_SZB + loop.allowance_szB;
}

static void count_round(size_t szB)
{
   bool is_alike = szB / 2 <= loop.round_szB && loop.round_szB / 2 <= szB;
   loop.rounds = is_alike ? loop.rounds + 1 : 1;
   loop.round_szB = szB;
   if (loop.rounds >= ROUNDS_OF_A_LOOP && szB <= LOOP_LIMIT_SZB - loop.allowance_szB)
      loop.allowance_szB += szB;
}

/* A program that fills and frees big buffers again and again would pay for each page in each round.
 * After a few rounds it may keep that much idle, until it leaves even more. */
static void limit_idle_memory(void)
{
   if (!too_much_is_idle())
      return;
   if (loop.retaken_szB)
      count_round(loop.retaken_szB);
   loop.retaken_szB = 0;
   if (!too_much_is_idle())
      return;
   if (loop.allowance_szB)
      loop.allowance_szB = loop.rounds = 0;
   purge();
}

/*--- Taken spans ---*/

static HtSpan* find_room(size_t szB)
{
   HtSpan* span = find_free(idle_bins, szB);
   if (!span)
      span = find_free(clean_bins, szB);
   if (!span)
      span = add_region_for(szB);
   if (span)
      return span;
   purge();
   span = find_free(clean_bins, szB);
   return span ? span : add_region_for(szB);
}

HtSpan* ht_span_take(size_t szB, size_t alignment)
{
   if (alignment < HT_GRANULE_SZB)
      alignment = HT_GRANULE_SZB;
   if (alignment > LARGEST_SZB || szB > LARGEST_SZB - alignment)
      return NULL;
   szB = round_up(szB, HT_GRANULE_SZB);
   HtSpan* span = find_room(szB + alignment - HT_GRANULE_SZB);
   if (!span)
      return NULL;
   remove_free(span);
   span->was_clean = span->state == HT_SPAN_CLEAN;
   if (span->was_clean && szB > HT_HINTED_SZB)
      loop.retaken_szB += szB;
   trim(span, round_up(span->start, alignment), szB, span->state);
   return span;
}

/* glibc unmaps a large block, so a program may free one with a guard page still in it, or a file.
 */
static void restore_from(const HtSpan* span, size_t offset)
{
   if (span->altered)
      ht_renew(span->start + offset, span->szB - offset);
}

void ht_span_give_back(HtSpan* span)
{
   restore_from(span, 0);
   *span = (HtSpan){.start = span->start, .szB = span->szB, .region = span->region};
   add_free(span, HT_SPAN_IDLE);
   limit_idle_memory();
}

bool ht_span_grow(HtSpan* span, size_t szB, bool zeroed)
{
   size_t room_szB = span->szB;
   for (const HtSpan* next = span_after(span); room_szB < szB; next = span_after(next)) {
      if (!next || !is_free(next))
         return false;
      room_szB += next->szB;
   }
   szB = round_up(szB, HT_GRANULE_SZB);
   while (span->szB < szB) {
      HtSpan* next = span_after(span);
      HtSpanState state = next->state;
      size_t gain_szB = next->szB < szB - span->szB ? next->szB : szB - span->szB;
      if (state == HT_SPAN_CLEAN)
         loop.retaken_szB += gain_szB;
      else if (zeroed)
         ht_bytes_clear(next->start, gain_szB);
      size_t new_szB = span->szB + gain_szB;
      remove_free(next);
      span->szB += next->szB;
      drop_description(next);
      trim(span, span->start, new_szB, state);
   }
   return true;
}

void ht_span_shrink(HtSpan* span, size_t szB)
{
   szB = round_up(szB, HT_GRANULE_SZB);
   if (szB >= span->szB)
      return;
   restore_from(span, szB);
   trim(span, span->start, szB, HT_SPAN_IDLE);
   limit_idle_memory();
}

static HtSpan* first_span_of(const HtHeapRegion* region)
{
   return region ? ht_span_hint(region->start) : NULL;
}

static HtSpan* next_span(const HtSpan* span)
{
   if (!span)
      return first_span_of(regions);
   HtSpan* next = span_after(span);
   return next ? next : first_span_of(span->region->next);
}

HtSpan* ht_span_next_taken(const HtSpan* span)
{
   HtSpan* next = next_span(span);
   while (next && is_free(next))
      next = next_span(next);
   return next;
}

void ht_spans_check(void)
{
   size_t free_spans = 0, seen_idle_szB = 0;
   for (const HtSpan* span = next_span(NULL); span; span = next_span(span)) {
      ht_assert(span->state != HT_SPAN_NONE && span->szB > 0);
      ht_assert((span->start | span->szB) % HT_GRANULE_SZB == 0);
      ht_assert(span->start >= span->region->start && end_of(span) <= span->region->end);
      ht_assert(ht_span_around(span->start + span->szB / 2) == span);
      const HtSpan* after = span_after(span);
      ht_assert(!after || (after->start == end_of(span) && span_before(after) == span));
      if (!is_free(span))
         continue;
      ht_assert(!span->slots && !span->carved_szB && (!after || after->state != span->state));
      ht_assert(span->previous ? span->previous->next == span : *list_of(span) == span);
      free_spans++;
      seen_idle_szB += span->state == HT_SPAN_IDLE ? span->szB : 0;
   }
   for (unsigned bin = 0; bin < 2 * BINS; bin++)
      for (const HtSpan* span = bin < BINS ? clean_bins[bin] : idle_bins[bin - BINS]; span;
           span = span->next)
         free_spans--;
   ht_assert(free_spans == 0 && seen_idle_szB == idle_szB && !too_much_is_idle());
}
