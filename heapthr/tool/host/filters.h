/* The seccomp filters of the program's threads, which bind the tool's own system calls too.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_TOOL_HOST_FILTERS_H
#define HT_TOOL_HOST_FILTERS_H

#include "engine/base/seccomp.h"

#include "pub_tool_basics.h"

/* The errno of a call that the tool skipped because a filter forbids it. The kernel never uses
 * it. */
enum { HT_FORBIDDEN = 1000 };

/* Keeps a copy of a filter that the kernel has accepted. */
void ht_thread_filters_add(ThreadId tid, const HtFilter* filter, Bool for_all_threads);
void ht_thread_filters_inherit(ThreadId creator, ThreadId tid);

Bool ht_thread_has_filter(void);
/* Whether the running thread may make this call. */
Bool ht_thread_filters_allow(long number, const uintptr_t arguments[6]);

#endif
