/* The requests with which a program describes its own allocator to Memcheck: MALLOCLIKE_BLOCK and
 * its kin, and the MEMPOOL family. A wrong one gets a warning, and leaves the figures sound.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TRACK_POOLS_H
#define HT_TRACK_POOLS_H

#include "engine/host/process.h"

/* Each is named for its macro in valgrind.h, and takes these words. */
typedef enum {
   HT_MALLOCLIKE_BLOCK,    /* start, size */
   HT_RESIZEINPLACE_BLOCK, /* start, old size, size */
   HT_FREELIKE_BLOCK,      /* start */
   HT_CREATE_MEMPOOL,      /* pool, -, -, flags */
   HT_DESTROY_MEMPOOL,     /* pool */
   HT_MOVE_MEMPOOL,        /* pool, its new address */
   HT_MEMPOOL_EXISTS,      /* pool */
   HT_MEMPOOL_ALLOC,       /* pool, start, size */
   HT_MEMPOOL_FREE,        /* pool, start */
   HT_MEMPOOL_CHANGE,      /* pool, old start, start, size */
   HT_MEMPOOL_TRIM,        /* pool, start, size */
   HT_N_ANNOTATIONS
} HtAnnotation;

/* The flags of a new pool, with the values that valgrind.h gives them. */
enum { HT_POOL_AUTO_FREE = 1, HT_POOL_METAPOOL = 2 };

/* Returns the answer to HT_MEMPOOL_EXISTS, and otherwise false. */
bool ht_pools_annotate(HtSlot slot, HtAnnotation kind, const uintptr_t* arguments);

/* The thread frees or unmaps this range. The pieces in it count as freed now, and their pool may
 * still free or move them later: many allocators annotate after the fact. */
void ht_pools_memory_gone(HtSlot slot, uintptr_t start, size_t szB);

/* Adds the live pieces to ht_ages. Needs --lifetimes=yes. */
void ht_pools_count_ages(void);

#endif
