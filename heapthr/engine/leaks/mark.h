/* Gives each live block its class, and each reachable one its root. Private to leaks/.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_LEAKS_MARK_H
#define HT_LEAKS_MARK_H

#include "engine/host/port.h"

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
