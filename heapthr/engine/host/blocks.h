/* Host interface 4 of 5: the live blocks of the program's malloc, by address.
 *
 * The recorder owns this map, and adds and removes blocks as engine/track/track.h describes. It
 * keeps a block's site and birth time, but gives them no meaning. Pool pieces and mappings are not
 * in it: the engine keeps those.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_HOST_BLOCKS_H
#define HT_HOST_BLOCKS_H

#include "engine/host/port.h"

/* A site's place in the table of engine/model/sites.h. All 32 bits must be kept. */
typedef uint32_t HtSiteId;

/* A copy of a live block's entry. */
typedef struct {
   uintptr_t address;
   size_t szB; /* as requested; may be 0 */
   HtSiteId site;
} HtBlock;

/* The live block that starts at `address`. */
bool ht_heap_find(uintptr_t address, HtBlock* block);
/* The live block that starts at `address` or holds it among its requested bytes. Asked only for
 * pool annotations, HEAPTHR_SET_TYPE and reports of invalid frees. */
bool ht_heap_find_around(uintptr_t address, HtBlock* block);
/* Whether `address` is in memory that malloc serves blocks from, be it in a live one or not. */
bool ht_heap_owns(uintptr_t address);

/* For the live block that starts at `address`. */
void ht_heap_set_site(uintptr_t address, HtSiteId site);
/* Where its birth is kept: all 64 bits, which hold more than a time. Asked only under
 * --lifetimes=yes. */
uint64_t* ht_heap_birth(uintptr_t address);

/* Visits each live block; natively, in order of address. `visit` may look blocks up, but adds and
 * removes none. */
void ht_heap_each(void (*visit)(const HtBlock* block, void* context), void* context);

/* For the leak search, during which no block comes or goes: gives each live block a number of its
 * own, below the result. The numbers may have gaps. */
size_t ht_heap_number_blocks(void);
/* As ht_heap_find_around, and also tells the block's number. Asked for every word that is read. */
bool ht_heap_find_numbered(uintptr_t address, HtBlock* block, size_t* number);

#endif
