/* The tree of ways, while a search builds it. Private to leaks/.
 *
 * A way is the chain of blocks by which a root keeps a block. Blocks of one kind that are reached
 * through the same offsets share a way, and these rules keep the tree small:
 *
 *  - A block of the same kind as one earlier on its way takes that one's way. So a list, a tree or
 * a cycle is one step, however long.
 *  - Where many offsets of a holder lead to one kind, as in an array, they count as one.
 *  - Past a depth, and past a number of ways, the last steps are left out.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_LEAKS_WAYS_H
#define HT_LEAKS_WAYS_H

#include "engine/model/retention.h"

/* A holder is the root or block that points to a block. Advances `place` from a holder to the block
 * that it points to from `offset`. A root's place has only its `root`, and `way` HT_NONE. */
void ht_ways_step(HtWayPlace* place, uint64_t offset, const HtBlock* block);

/* To finish, call these in order: weigh each place that has blocks, store the ways that matter, and
 * turn each place into one of the stored table. */
void ht_ways_weigh(HtWayPlace place, uint64_t bytes);
void ht_ways_store(HtWayTable* table);
HtWayPlace ht_ways_stored(HtWayPlace place);
void ht_ways_forget(void);

#endif
