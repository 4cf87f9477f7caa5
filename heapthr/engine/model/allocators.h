/* How the usual allocators lay their blocks out, with their default settings. This is all
 * arithmetic on a block's address and size: no allocator's own records are read.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_MODEL_ALLOCATORS_H
#define HT_MODEL_ALLOCATORS_H

#include "engine/host/blocks.h"

typedef enum { HT_GLIBC, HT_JEMALLOC, HT_TCMALLOC, HT_MIMALLOC, HT_N_ALLOCATORS } HtAllocator;

const char* ht_allocator_name(HtAllocator allocator);
/* The allocator in a library, or HT_GLIBC if that is no other's. */
HtAllocator ht_allocator_in(const char* path);

/* glibc gives each arena but the first its memory in heaps of this size and alignment. */
#define HT_GLIBC_HEAP_szB ((uintptr_t)8 * sizeof(long) << 20)

/* The bytes from a block's end to where the next could start: its rounding, and the next header. */
size_t ht_allocator_padding(HtAllocator allocator, size_t szB);

typedef struct {
   uintptr_t start, end;
} HtExtent;

/* The addresses around a live block that the allocator can't give back, even if they are free. */
HtExtent ht_allocator_held_by(HtAllocator allocator, const HtBlock* block);

/* Whether glibc may have mapped this block by itself, outside any heap. */
bool ht_glibc_may_have_mapped(const HtBlock* block);

#endif
