/* Gives each live block its class, and each that is not lost its root. Private to leaks/.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_LEAKS_MARK_H
#define HT_LEAKS_MARK_H

#include "engine/host/port.h"

/* No block lies so low, and most words that are no pointer do. */
#define HT_LOWEST_POINTER 0x10000

typedef enum {
   HT_DEFINITELY_LOST,
   HT_INDIRECTLY_LOST,
   HT_POSSIBLY_LOST,
   HT_REACHABLE,
   HT_N_LEAK_CLASSES
} HtLeakClass;

typedef struct {
   uint64_t blocks[HT_N_LEAK_CLASSES], bytes[HT_N_LEAK_CLASSES];
} HtLeakTotals;

/* Sets the leak gauges and ht_retention anew. Needs ht_memory_open. */
HtLeakTotals ht_mark_blocks(void);

#endif
