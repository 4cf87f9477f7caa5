/* Hides vgdb's visits from a blocked thread.
 *
 * vgdb stops every thread with ptrace. The kernel resumes most system calls after a stop, but fails
 * a few, epoll_wait among them, with EINTR. Unless a signal handler then runs, this module makes
 * the call again, with the time that it had left.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_HOOKS_RESTART_H
#define HT_TOOL_HOOKS_RESTART_H

#include "pub_tool_basics.h"

void ht_restart_before_syscall(ThreadId tid, UInt number, const UWord* args);
void ht_restart_after_syscall(ThreadId tid, UInt number, const UWord* args, SysRes result);
void ht_restart_before_signal(ThreadId tid);
/* In the child, whose new threads must not take over the calls of those that vanished. */
void ht_restart_forked(void);

#endif
