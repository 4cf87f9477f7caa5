/* The program's regions, as the kernel lists them while the program stands still.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_SEARCH_REGIONS_H
#define HT_COLLECTOR_SEARCH_REGIONS_H

#include "engine/host/memory.h"
#include "native/collector/maps.h"

/* Empty outside a search. memory.c fills it. */
extern HtMaps ht_regions;

static inline const HtKernelRegion* ht_regions_at(uintptr_t address)
{
   return ht_maps_at(&ht_regions, address);
}

#endif
