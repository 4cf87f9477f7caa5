/* The writable memory that is no root: the blocks themselves, the allocator's free chunks and
 * lists, and all that is heapthr's own.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_SEARCH_NO_ROOTS_H
#define HT_COLLECTOR_SEARCH_NO_ROOTS_H

#include "engine/model/containers.h"
#include "native/search_events.h"

typedef struct {
   uintptr_t start, end;
} HtAddresses;

typedef HT_VECTOR(HtAddresses) HtAddressList;

/* HT_EVENT_NO_ROOT, and the program's own HT_EVENT_MAPPING. */
void ht_no_roots_change(HtNoRoot range);
void ht_no_roots_notice_mapping(HtMappingCall call, const HtMapping* mapping);

/* During a search. In order of address, and none touches another. The caller frees `at`. */
HtAddressList ht_no_roots_find(int lwp);

#endif
