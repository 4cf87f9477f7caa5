/* Threads as the core and the kernel show them: their start, end, LWP and name.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_HOOKS_THREADS_H
#define HT_TOOL_HOOKS_THREADS_H

#include "pub_tool_basics.h"

void ht_threads_register(void);

/* The thread is about to create one that starts in this function. */
UWord ht_threads_announce(ThreadId tid, Addr start_function);

void ht_threads_before_syscall(ThreadId tid, UInt number, const UWord* arguments);
void ht_threads_after_syscall(ThreadId tid, UInt number, const UWord* arguments, SysRes result);
#endif
