/* Where each thread's stack and thread-local storage lie. Private to leaks/.
 *
 * Memcheck goes on scanning the stack of an ended thread, above its last stack pointer, for as long
 * as it stays mapped. So must we; and by the search at exit, every thread has ended.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_HOST_THREAD_AREAS_H
#define HT_TOOL_HOST_THREAD_AREAS_H

#include "pub_tool_basics.h"

/* dead_start <= live_start <= stack_end. */
typedef struct {
   Addr dead_start; /* from here, frames that have returned */
   Addr live_start; /* from here, frames that may be in use */
   Addr first_sp;   /* above it, the stack may give way to thread-local storage */
   Addr stack_end;
   Addr thread_pointer; /* 0 if unknown */
   UInt row;
} HtThreadAreas;

void ht_thread_areas_init(void);
void ht_thread_areas_start(ThreadId tid);
void ht_thread_areas_end(ThreadId tid);

/* Visits the ended threads whose stack is still there, then the running ones. */
void ht_thread_areas_each(void (*visit)(const HtThreadAreas* areas));
/* The row of the thread that has this ThreadId, or had it last. */
UInt ht_thread_areas_row(ThreadId tid);

#endif
