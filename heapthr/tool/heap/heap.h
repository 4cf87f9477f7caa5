/* The allocator that serves the program, and the map from an address to its block.
 *
 * A block's size and site are found by arithmetic on its address, and lie where no overrun and no
 * use after free can reach them. heap.c also answers engine/host/blocks.h.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_HEAP_HEAP_H
#define HT_TOOL_HEAP_HEAP_H

#include "engine/host/blocks.h"
#include "tool/heap/pages.h"

typedef struct {
   size_t alignment; /* of every block: a power of two */
   /* For the leak search: a new block never holds an earlier block's bytes, and a pointer just past
    * the end of one block never points to the next. */
   bool clear_reused;
   bool keep_births; /* see ht_heap_birth */
} HtHeapOptions;

void ht_heap_init(HtHeapOptions options);

/* `alignment` is 0 or any power of two. Returns 0, and changes nothing, when no room is left. */
uintptr_t ht_heap_allocate(size_t szB, size_t alignment, bool zeroed, HtSiteId site);

/* False, with nothing changed, unless a live block starts at `address`. */
bool ht_heap_free(uintptr_t address, HtBlock* freed);

/* Gives a live block a new size and site, and keeps its contents. Returns its address, old or new;
 * or 0, with nothing changed. */
uintptr_t ht_heap_resize(const HtBlock* block, size_t szB, HtSiteId site);

/* The program has mapped something over these pages, or protected, advised or locked them. If they
 * are a block's, that is undone when it is freed. */
void ht_heap_note_altered(uintptr_t start, size_t szB);

/* Asserts the heap's invariants, in time linear in its size. */
void ht_heap_check(void);

#endif
