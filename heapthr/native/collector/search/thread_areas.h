/* Where the threads' stacks lie. It provides ht_memory_each_thread and ht_memory_each_register.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_SEARCH_THREAD_AREAS_H
#define HT_COLLECTOR_SEARCH_THREAD_AREAS_H

#include "engine/host/process.h"
#include "native/search_events.h"

/* For the running thread in `slot`. `first_sp` may be 0. */
void ht_thread_areas_start(HtSlot slot, uintptr_t handle, uintptr_t first_sp);
void ht_thread_areas_end(HtSlot slot);
/* HT_EVENT_CALLER. `caller` is NULL once the call has returned. */
void ht_thread_areas_set_caller(HtSlot slot, const HtCaller* caller);

#endif
