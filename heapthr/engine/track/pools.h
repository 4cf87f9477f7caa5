/* The requests with which a program describes its own allocator to Memcheck: MALLOCLIKE_BLOCK and
 * its kin, and the MEMPOOL family. A wrong one gets a warning, and leaves the figures sound.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ENGINE_TRACK_POOLS_H
#define HT_ENGINE_TRACK_POOLS_H

#include "pub_tool_basics.h"

/* False for any other request. */
Bool ht_pools_request(ThreadId tid, const UWord* arguments, UWord* result);

/* The thread frees or unmaps this range. The pieces in it count as freed now, and their pool may
 * still free or move them later: many allocators annotate after the fact. */
void ht_pools_memory_gone(ThreadId tid, Addr start, SizeT szB);

/* Adds the live pieces to ht_ages. Needs --lifetimes=yes. */
void ht_pools_count_ages(void);

#endif
