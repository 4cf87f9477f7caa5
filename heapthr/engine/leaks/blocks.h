/* The blocks that a leak search classifies: the heap's, and the pieces of annotated pools. As in
 * Memcheck, a block that holds pieces is not classified itself. Private to leaks/.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_LEAKS_BLOCKS_H
#define HT_LEAKS_BLOCKS_H

#include "engine/host/blocks.h"

/* Call this first in each search. Gives each block a number of its own, below the result. */
size_t ht_leak_blocks_number(void);

/* The block that starts at `address` or holds it. */
bool ht_leak_block_around(uintptr_t address, HtBlock* block, size_t* number);

typedef void HtLeakBlockVisitor(const HtBlock* block, size_t number);
void ht_leak_blocks_each(HtLeakBlockVisitor* visit);

#endif
