/* The pointers into the middle of a block that count as pointers to the block. Private to leaks/.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_LEAKS_HEURISTICS_H
#define HT_LEAKS_HEURISTICS_H

#include "engine/host/blocks.h"

/* Whether programs are known to hold such a block by this inner pointer. It may point just after an
 * array's count, a length or a string's header, or to a later base class. */
bool ht_is_inner_handle(const HtBlock* block, uintptr_t pointer);

#endif
