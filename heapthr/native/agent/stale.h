/* Under --leak-check=yes, wiping the left-over words that would make a lost block look kept.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_AGENT_STALE_H
#define HT_AGENT_STALE_H

#include <stddef.h>

/* Zeroes a new block. It neither faults on a page that an earlier owner has protected, nor makes
 * the pages of a large block real. */
void ht_stale_clear(void* block, size_t szB);

/* Zeroes all that a resize has not carried over. `old_room_szB` is the old block's usable size. */
void ht_stale_clear_resized(void* block, size_t szB, size_t old_room_szB);

/* Zeroes the stack below the caller's frame and the scratch registers, where the allocator and the
 * agent have left copies of a new block's address. On x86-64 only. */
void ht_stale_scrub(void);

#endif
