/* Which object lay at which address, now and in each earlier epoch.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_SYMBOLS_LOADS_H
#define HT_COLLECTOR_SYMBOLS_LOADS_H

#include "native/collector/symbols/object.h"

typedef struct {
   HtElfObject* object; /* NULL for none */
   uint64_t offset;     /* without an object, the address */
} HtObjectOffset;

/* These handle HT_EVENT_OBJECT and HT_EVENT_OBJECT_GONE. */
void ht_loads_add(uint64_t handle, const void* payload, size_t szB);
void ht_loads_remove(uint64_t handle);

/* Locates an address of a stack that the agent has just sent. It may start a new epoch. */
HtObjectOffset ht_loads_find_new(uint64_t address);
HtObjectOffset ht_loads_find(HtEpoch epoch, uint64_t address);
/* Goes up whenever ht_loads_find_new may answer differently. */
uint64_t ht_loads_version(void);

/* The objects that are loaded now, whether or not any stack has an address in them. */
size_t ht_load_count(void);
HtElfObject* ht_loaded_object(size_t i, uint64_t* bias);

#endif
