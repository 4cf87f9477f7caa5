/* Writes a checkpoint before the whole program waits.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_TOOL_HOOKS_IDLE_H
#define HT_TOOL_HOOKS_IDLE_H

#include "pub_tool_basics.h"

void ht_idle_init(void);

void ht_idle_before_syscall(ThreadId tid, UInt number, const UWord* args);
void ht_idle_after_syscall(ThreadId tid, UInt number, const UWord* args, SysRes result);
/* After ht_track_thread_end. */
void ht_idle_thread_ended(ThreadId tid);
/* In the child. */
void ht_idle_after_fork(void);

#endif
