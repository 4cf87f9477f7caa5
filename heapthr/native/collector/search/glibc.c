/* The names are those of glibc's malloc/arena.c, malloc/malloc.c and nptl/descr.h.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/search/glibc.h"

#include "engine/base/format.h"
#include "engine/frames/libraries.h"
#include "engine/host/blocks.h"

enum { WORD_szB = sizeof(uintptr_t), CHUNK_HEADER_szB = 2 * WORD_szB };

typedef void Visitor(uintptr_t start, uintptr_t end);

/*--- The threads' arenas ---*/

/* A heap is aligned to 64 MiB, or to four huge pages. */
enum { HEAP_ALIGNMENT = 8 << 20, MOST_HEAP_INFO_szB = 64 };

typedef struct {
   uintptr_t arena, previous, szB, accessible_szB;
} HeapInfo;

/* An arena follows the heap_info of its first heap. */
static bool is_heap(uintptr_t address, HeapInfo* heap)
{
   if (!ht_memory_read(heap, address, sizeof *heap))
      return false;
   const uintptr_t offset = heap->arena % HEAP_ALIGNMENT;
   HeapInfo first;
   return offset >= sizeof *heap && offset <= MOST_HEAP_INFO_szB && heap->szB > 0 &&
          heap->szB <= heap->accessible_szB && heap->accessible_szB % ht_page_szB() == 0 &&
          heap->previous % HEAP_ALIGNMENT == 0 &&
          ht_memory_read(&first, heap->arena - offset, sizeof first) &&
          first.arena == heap->arena && first.previous == 0;
}

static void each_heap(const HtKernelRegion* region, Visitor* visit)
{
   HeapInfo heap;
   for (uintptr_t at = (region->start + HEAP_ALIGNMENT - 1) / HEAP_ALIGNMENT * HEAP_ALIGNMENT;
        at < region->end; at += HEAP_ALIGNMENT)
      if (is_heap(at, &heap))
         visit(at, at + heap.accessible_szB);
}

/*--- The main arena ---*/

/* Its pointers lead to chunks' headers, which share a word with the block before. It has the fast
 * bins (until glibc 2.43), `top`, `last_remainder` and the bins. An empty bin points to itself as
 * if it were a chunk, and the last one is always empty. */
enum { N_FAST_BINS = 10, N_BINS = 127, BIN_szB = 2 * WORD_szB };

static uintptr_t end_of_bins(const HtKernelRegion* region)
{
   uintptr_t links[2];
   for (uintptr_t bin = region->end - BIN_szB; bin >= region->start; bin -= WORD_szB)
      if (ht_memory_read(links, bin, sizeof links) && links[0] == bin - CHUNK_HEADER_szB &&
          links[1] == links[0])
         return bin + BIN_szB;
   return 0;
}

/* No chunk starts where a block does, so such a word is some other variable. */
static void each_list(const HtKernelRegion* region, Visitor* visit)
{
   const uintptr_t end = end_of_bins(region), top = end - N_BINS * BIN_szB - 2 * WORD_szB;
   if (!end)
      return;
   visit(top, end);
   for (uintptr_t at = top - N_FAST_BINS * WORD_szB, word; at < top; at += WORD_szB)
      if (ht_memory_read(&word, at, sizeof word) && !ht_heap_find(word, &(HtBlock){0}))
         visit(at, at + WORD_szB);
}

void ht_glibc_each_part_of_malloc(const HtKernelRegion* region, Visitor* visit)
{
   const char* file = ht_last_component(region->name);
   if (region->name[0] != '/' || ht_starts_with(file, "anon_hugepage"))
      each_heap(region, visit);
   else if (ht_starts_with(file, "libc.so") || ht_starts_with(file, "libc-2."))
      each_list(region, visit);
}

/*--- Threads ---*/

/* A thread's record lies at the top of its `stackblock`, and has that and its size side by side. */
bool ht_glibc_stack_of(uintptr_t handle, uintptr_t* start, uintptr_t* end)
{
   enum { MOST_RECORD_szB = 2560, LEAST_STACK_szB = 16384, LOWEST_STACK = 0x10000 };
   const HtKernelRegion* region = ht_regions_at(handle);
   uintptr_t pair[2];
   for (uintptr_t at = handle; region && at < handle + MOST_RECORD_szB; at += WORD_szB) {
      if (!ht_memory_read(pair, at, sizeof pair))
         break;
      if (pair[0] >= LOWEST_STACK && pair[0] < handle && pair[1] >= LEAST_STACK_szB &&
          pair[1] > at - pair[0] && pair[1] <= region->end - pair[0]) {
         *start = pair[0];
         *end = pair[0] + pair[1];
         return true;
      }
   }
   return false;
}
