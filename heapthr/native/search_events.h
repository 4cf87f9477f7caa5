/* What the agent tells for the leak search, beyond blocks. See native/events.h for the protocol.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_NATIVE_SEARCH_EVENTS_H
#define HT_NATIVE_SEARCH_EVENTS_H

#include "native/events.h"

/* HT_EVENT_NO_ROOT is one cell. It says that a range of memory has become the agent's or an
 * allocator's, and so is no root, or that it has ceased to be. `value` is its start, `number` the
 * low half of its size, and `size` the high half, above a bit that is set if it has become so. */
typedef struct {
   uint64_t start, szB;
   bool is_no_root;
} HtNoRoot;

static inline HtCell ht_cell_of_no_root(HtNoRoot range)
{
   const uint64_t szB = range.szB & HT_VALUE_MASK;
   return ht_cell(HT_EVENT_NO_ROOT, 0, range.start, (uint32_t)szB,
                  (uint32_t)(szB >> 32) << 1 | range.is_no_root);
}

static inline HtNoRoot ht_no_root_of_cell(HtCell cell)
{
   const uint64_t high = ht_cell_size(cell) >> 1;
   return (HtNoRoot){ht_cell_value(cell), high << 32 | ht_cell_number(cell),
                     ht_cell_size(cell) & 1};
}

enum { HT_MOST_KEPT_REGISTERS = 11 };

/* The payload of HT_EVENT_CALLER: the sender's state where the program called for a search or for
 * its exit. Until the same event comes with no payload, the frames below that are no roots. */
typedef struct {
   uint64_t sp;
   uint64_t registers[HT_MOST_KEPT_REGISTERS]; /* those that a call preserves */
} HtCaller;

#endif
