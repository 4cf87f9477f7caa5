/* The pointers into the middle of a block that count as pointers to the block. Private to leaks/.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ENGINE_LEAKS_HEURISTICS_H
#define HT_ENGINE_LEAKS_HEURISTICS_H

#include "tool/heap/heap.h"

#include "pub_tool_basics.h"

/* Whether `pointer` is where one of four well-known layouts has its handle. */
Bool ht_is_inner_handle(const HtBlock* block, Addr pointer);

#endif
