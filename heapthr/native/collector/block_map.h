/* The map from an address to its live block. It provides engine/host/blocks.h.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_BLOCK_MAP_H
#define HT_COLLECTOR_BLOCK_MAP_H

#include "engine/host/blocks.h"

void ht_block_map_init(bool keeps_births);

/* Addresses have at most 48 bits. False, with nothing changed, if a live block starts within the
 * same eight bytes: `in_the_way` is then that block's address. */
bool ht_block_map_add(const HtBlock* block, uintptr_t* in_the_way);
/* False if no live block starts at `address`. */
bool ht_block_map_remove(uintptr_t address, HtBlock* block);

/* These two ask for the memory that a call for `address` will read. The second reads the first's.
 */
void ht_block_map_prefetch_page(uintptr_t address);
void ht_block_map_prefetch_entry(uintptr_t address);

#endif
