/* Gives each live block its class, and each that is not lost its root. Private to leaks/.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_LEAKS_MARK_H
#define HT_LEAKS_MARK_H

#include "engine/leaks/classes.h"

/* No block lies below this address, and most words that aren't pointers are smaller. */
#define HT_LOWEST_POINTER 0x10000

typedef struct {
   uint64_t blocks[HT_N_LEAK_CLASSES], bytes[HT_N_LEAK_CLASSES];
   uint64_t suppressed_blocks, suppressed_bytes; /* which are in no class */
} HtLeakTotals;

/* Sets the leak gauges and ht_retention anew. Needs ht_memory_open. */
HtLeakTotals ht_mark_blocks(void);

#endif
