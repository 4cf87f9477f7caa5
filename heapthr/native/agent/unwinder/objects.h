/* Tells the collector which objects are loaded, and notices when one is unloaded.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_NATIVE_AGENT_UNWINDER_OBJECTS_H
#define HT_NATIVE_AGENT_UNWINDER_OBJECTS_H

#include "native/agent/unwinder/loaded.h"

/* Everything is to be sent again: to a new collector, or to a child's that may have missed some. */
void ht_objects_restart(bool new_collector);

/* Has the collector open the files of the objects that were loaded since the last call. */
void ht_objects_notice_new(void);

typedef enum {
   HT_OBJECT_KNOWN,
   HT_OBJECT_NEW,       /* no stack had an address in it before */
   HT_OBJECT_UNWATCHED, /* there is no room to remember it, so its unloading won't be seen */
} HtObjectUse;

/* Call before sending a stack that has an address in the object. */
HtObjectUse ht_objects_use(const HtLoaded* loaded);

/* A word that tells these addresses from the same ones in an object that was there before. */
uint64_t ht_objects_salt(const uintptr_t* ips, size_t n_ips);

/* For any block that the loader frees. It expires the tables if an object in use has gone. */
void ht_objects_loader_frees(const void* block);

#endif
