/* Finds the root that keeps each reachable or possibly lost block, and the way from there. Private
 * to leaks/.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_LEAKS_KEEPERS_H
#define HT_LEAKS_KEEPERS_H

#include "engine/leaks/roots.h"

/* Fills ht_retention.latest. `classes` holds each block's HtLeakClass, and is overwritten. */
void ht_keepers_find(const HtRootArea* areas, size_t n_areas, uint8_t* classes);

#endif
