/* The allocator that serves the program, and the map from an address to its block.
 *
 * A block's record is found by arithmetic on its address, and lies where no overrun and no use
 * after free can reach it. The heap keeps a block's site but gives it no meaning.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_HEAP_HEAP_H
#define HT_TOOL_HEAP_HEAP_H

#include "engine/host/port.h"
#include "tool/heap/pages.h"

/* A copy of a live block's record. */
typedef struct {
   uintptr_t address;
   size_t szB; /* as requested; may be 0 */
   uint32_t site;
} HtBlock;

typedef struct {
   size_t alignment; /* of every block: a power of two */
   /* For the leak search: a new block never holds an earlier block's bytes, and a pointer just past
    * the end of one block never points to the next. */
   bool clear_reused;
   bool keep_births; /* see ht_heap_birth */
} HtHeapOptions;

void ht_heap_init(HtHeapOptions options);

/* `alignment` is 0 or any power of two. Returns 0, and changes nothing, when no room is left. */
uintptr_t ht_heap_allocate(size_t szB, size_t alignment, bool zeroed, uint32_t site);

/* False, with nothing changed, unless a live block starts at `address`. */
bool ht_heap_free(uintptr_t address, HtBlock* freed);

/* Gives a live block a new size and site, and keeps its contents. Returns its address, old or new;
 * or 0, with nothing changed. */
uintptr_t ht_heap_resize(const HtBlock* block, size_t szB, uint32_t site);

/* The live block that starts at `address`. */
bool ht_heap_find(uintptr_t address, HtBlock* block);
/* The live block that starts at `address` or holds it among its requested bytes. */
bool ht_heap_find_around(uintptr_t address, HtBlock* block);
/* Whether `address` is in memory that the heap serves blocks from, be it in a live one or not. */
bool ht_heap_owns(uintptr_t address);

/* The program has mapped something over these pages, or changed what a fork does with them. If they
 * are a block's, that is undone when their span is freed. */
void ht_heap_note_altered(uintptr_t start, size_t szB);
/* The program has changed the protection of the pages from here on. */
void ht_heap_note_protected(uintptr_t start);

void ht_heap_set_site(uintptr_t address, uint32_t site);
/* A live block's slot in the side array of birth times. Needs `keep_births`. */
uint64_t* ht_heap_birth(uintptr_t address);

/* Visits each live block. `visit` must not allocate or free one. */
void ht_heap_each(void (*visit)(const HtBlock* block, void* context), void* context);

/* For side arrays that last while no block is allocated, resized or freed: gives each live block a
 * number of its own, below the result. */
size_t ht_heap_number_blocks(void);
/* As ht_heap_find_around, and also tells the block's number. */
bool ht_heap_find_numbered(uintptr_t address, HtBlock* block, size_t* number);

/* Asserts the heap's invariants, in time linear in its size. */
void ht_heap_check(void);

#endif
