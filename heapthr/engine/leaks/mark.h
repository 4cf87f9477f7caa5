/* Gives each live block its class, and each reachable one its root. Private to leaks/.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ENGINE_LEAKS_MARK_H
#define HT_ENGINE_LEAKS_MARK_H

#include "pub_tool_basics.h"

typedef enum {
   HT_DEFINITELY_LOST,
   HT_INDIRECTLY_LOST,
   HT_POSSIBLY_LOST,
   HT_REACHABLE,
   HT_N_LEAK_CLASSES
} HtLeakClass;

typedef struct {
   ULong blocks[HT_N_LEAK_CLASSES], bytes[HT_N_LEAK_CLASSES];
} HtLeakTotals;

/* Sets the leak gauges and ht_keepers anew. Needs ht_memory_open. */
HtLeakTotals ht_mark_blocks(void);

#endif
