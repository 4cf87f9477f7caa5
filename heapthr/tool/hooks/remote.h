/* Keeps the program within reach of vgdb, and unaware of it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_HOOKS_REMOTE_H
#define HT_TOOL_HOOKS_REMOTE_H

#include "pub_tool_basics.h"

/* Call in the child. */
void ht_remote_forked(void);

void ht_remote_before_syscall(ThreadId tid, UInt number, const UWord* args);
/* Call last: it may set the thread's registers back, to make the system call again. */
void ht_remote_after_syscall(ThreadId tid, UInt number, const UWord* args, SysRes result);
/* For VG_(track_pre_deliver_signal). */
void ht_remote_before_signal(ThreadId tid, Int signal, Bool on_signal_stack);
/* Removes the files for good, while the core still may. */
void ht_remote_stop(void);

#endif
