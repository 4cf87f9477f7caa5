/* Where each thread's stack and thread-local storage lie, for ht_memory_each_thread.
 *
 * Memcheck goes on scanning the stack of an ended thread, above its last stack pointer, for as long
 * as it stays mapped. So must we; and by the search at exit, every thread has ended.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_HOST_THREAD_AREAS_H
#define HT_TOOL_HOST_THREAD_AREAS_H

#include "pub_tool_basics.h"

void ht_thread_areas_init(void);
/* For every thread: before its first instruction, and at its exit while it still has its record. */
void ht_thread_areas_start(ThreadId tid);
void ht_thread_areas_end(ThreadId tid);

#endif
