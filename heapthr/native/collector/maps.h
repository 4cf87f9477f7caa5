/* A process's regions, as /proc/LWP/maps lists them.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_MAPS_H
#define HT_COLLECTOR_MAPS_H

#include "engine/model/containers.h"

typedef struct {
   uintptr_t start, end;
   uint64_t offset; /* in its file */
   bool readable;   /* never for a device */
   bool writable, executable, shared;
   bool deleted; /* its file is; `name` doesn't show that */
   char* name;   /* a path, a word in brackets such as "[stack]", or "" */
} HtKernelRegion;

/* In order of address. */
typedef HT_VECTOR(HtKernelRegion) HtMaps;

/* Empty if the regions can't be listed. The caller gives the result to ht_maps_free. */
HtMaps ht_maps_read(int lwp);
/* Leaves `maps` empty. */
void ht_maps_free(HtMaps* maps);

/* The first region that ends above `address`, or NULL. */
const HtKernelRegion* ht_maps_from(const HtMaps* maps, uintptr_t address);
/* The region that holds `address`, or NULL. */
const HtKernelRegion* ht_maps_at(const HtMaps* maps, uintptr_t address);

#endif
