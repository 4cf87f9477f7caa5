/* What a search must know of glibc's private structures. Each is recognised by its own invariants,
 * so neither symbols nor a version are needed.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_SEARCH_GLIBC_H
#define HT_COLLECTOR_SEARCH_GLIBC_H

#include "native/collector/search/regions.h"

/* Visits the parts of a writable region that are malloc's: the heaps of the threads' arenas, and
 * the lists of the main one. Each thread's cache lies in a heap. */
void ht_glibc_each_part_of_malloc(const HtKernelRegion* region,
                                  void (*visit)(uintptr_t start, uintptr_t end));

/* The memory that holds the stack and the thread-local storage of the thread with this pthread_t,
 * with its guard page. False for the main thread, or if the thread's record is gone. */
bool ht_glibc_stack_of(uintptr_t handle, uintptr_t* start, uintptr_t* end);

#endif
