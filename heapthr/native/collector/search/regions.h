/* The program's mappings, as the kernel lists them while the program stands still.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_SEARCH_REGIONS_H
#define HT_COLLECTOR_SEARCH_REGIONS_H

#include "engine/host/memory.h"
#include "engine/model/containers.h"

typedef struct {
   uintptr_t start, end;
   uint64_t offset;
   bool readable; /* never for a device */
   bool writable, executable, shared;
   char* name; /* a path, a word in brackets such as "[stack]", or "" */
} HtKernelRegion;

/* In order of address. Empty outside a search. */
typedef HT_VECTOR(HtKernelRegion) HtKernelRegions;
extern HtKernelRegions ht_regions;

/* False if they can't be listed. */
bool ht_regions_read(int lwp);
void ht_regions_forget(void);

/* The first that ends above `address`, or NULL. */
const HtKernelRegion* ht_regions_from(uintptr_t address);
/* The one that holds `address`, or NULL. */
const HtKernelRegion* ht_regions_at(uintptr_t address);

#endif
