/* The object that holds an address, from the loader's own records.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_NATIVE_AGENT_UNWINDER_LOADED_H
#define HT_NATIVE_AGENT_UNWINDER_LOADED_H

#include "engine/host/port.h"

#include <link.h>

typedef struct {
   const struct link_map* map;
   const ElfW(Phdr) * segments;
   size_t n_segments;
} HtLoaded;

/* Only the object's handle; NULL if there is none. It reads nothing of the object itself. */
const struct link_map* ht_link_map_at(uintptr_t address);

/* The rest is for an object that can't be unloaded meanwhile, as when it is on the thread's stack.
 */
bool ht_loaded_at(uintptr_t address, HtLoaded* loaded);
bool ht_loaded_has_code_at(const HtLoaded* loaded, uintptr_t address);
void ht_loaded_range(const HtLoaded* loaded, uint64_t* start, uint64_t* end);
/* Returns its size, or 0 if it has none or a longer one. */
size_t ht_loaded_build_id(const HtLoaded* loaded, uint8_t* id, size_t room_szB);

#endif
