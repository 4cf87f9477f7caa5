/* The heap's address space. A granule is 64 KiB of it, and a span a run of granules. A span is
 * free, or taken by heap.c: as a slab, which is cut into slots of one size, or as one large block.
 * Private to heap/.
 *
 * Spans tile a few big mappings, which are only ever unmapped whole, so that no pattern of frees
 * can reach Valgrind's limit on segments. A span's description lies in the tool's own memory.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_HEAP_SPANS_H
#define HT_TOOL_HEAP_SPANS_H

#include "engine/host/port.h"
#include "tool/heap/pages.h"
#include "engine/host/blocks.h"

#define HT_GRANULE_BITS 16
#define HT_GRANULE_SZB ((size_t)1 << HT_GRANULE_BITS)
/* ht_span_hint is exact for the spans that are no larger. */
#define HT_HINTED_SZB (16 * HT_GRANULE_SZB)

typedef enum {
   HT_SPAN_NONE,  /* a description that is not in use */
   HT_SPAN_CLEAN, /* free, all zeros, and costs no memory */
   HT_SPAN_IDLE,  /* free, and holds what the program left there */
   HT_SPAN_TAKEN
} HtSpanState;

typedef struct HtHeapSlot HtHeapSlot;
typedef struct HtHeapRegion HtHeapRegion;

/* The fields up to `was_clean` are those of the hot path, and fill one cache line. */
typedef struct HtSpan {
   uintptr_t start;
   struct HtSpan *next, *previous; /* in a list of free spans, or in one of heap.c's */

   /* Set by heap.c for a slab, and never read by spans.c. `slots` is NULL and `carved_szB` is 0 in
    * any other span. */
   HtHeapSlot* slots;
   uint64_t reciprocal;
   uint32_t slot_szB;
   uint32_t carved_szB; /* the slots beyond have never been used */
   uint32_t first_free;
   uint32_t live, capacity;
   uint16_t size_class;

   bool was_clean; /* when it was taken */
   uint8_t state;  /* an HtSpanState */
   size_t szB;
   HtHeapRegion* region;

   /* Set by heap.c, which took this span; spans.c never reads these. */
   uint64_t* births;    /* of a slab */
   size_t first_number; /* see ht_heap_number_blocks */
   size_t block_szB;    /* of a large block, as are the next two */
   uint64_t birth;
   HtSiteId site;

   bool altered; /* see ht_heap_note_altered */
} __attribute__((aligned(64))) HtSpan;

/* A span of at least `szB` bytes, which is not 0, with heap.c's fields cleared; or NULL. */
HtSpan* ht_span_take(size_t szB, size_t alignment);
void ht_span_give_back(HtSpan* span);
/* Grows a taken span, where it lies, to at least `szB` bytes, which are zeros if `zeroed`. */
bool ht_span_grow(HtSpan* span, size_t szB, bool zeroed);
/* Gives back the granules of a taken span beyond its first `szB` bytes, which is not 0. */
void ht_span_shrink(HtSpan* span, size_t szB);

/* The span that holds `address`, free or taken; or NULL. */
HtSpan* ht_span_around(uintptr_t address);
/* Walks the taken spans, from NULL to NULL. */
HtSpan* ht_span_next_taken(const HtSpan* span);
void ht_spans_check(void);

static inline void ht_span_link(HtSpan** list, HtSpan* span)
{
   span->previous = NULL;
   span->next = *list;
   if (*list)
      (*list)->previous = span;
   *list = span;
}

static inline void ht_span_unlink(HtSpan** list, const HtSpan* span)
{
   *(span->previous ? &span->previous->next : list) = span->next;
   if (span->next)
      span->next->previous = span->previous;
}

/* The map from a granule to its span has a leaf for each 4 GiB. It is here only to be inlined. */
#define HT_LEAF_GRANULES ((size_t)1 << 16)
#define HT_LEAVES (sizeof(uintptr_t) > 4 ? (size_t)1 << 16 : 1)
extern HtSpan** ht_span_leaves[HT_LEAVES];

/* The span that holds `address` if it starts there or is small. Otherwise NULL, or any description
 * at all: the caller checks its range. */
static inline HtSpan* ht_span_hint(uintptr_t address)
{
   size_t granule = address >> HT_GRANULE_BITS;
   HtSpan** leaf = ht_span_leaves[granule / HT_LEAF_GRANULES % HT_LEAVES];
   return HT_LIKELY(leaf) ? leaf[granule % HT_LEAF_GRANULES] : NULL;
}

/* Sorts numbers into bins: one each below 2 << `bits`, then 1 << `bits` for each doubling. */
static inline unsigned ht_log_bin(size_t number, unsigned bits)
{
   unsigned shift = 63 - __builtin_clzll(number | (size_t)1 << bits) - bits;
   return (shift << bits) + (number >> shift);
}

#endif
