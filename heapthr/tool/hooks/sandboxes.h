/* Notices when the program confines itself, and the tool with it: by a seccomp filter, or by a new
 * namespace for pids.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_TOOL_HOOKS_SANDBOXES_H
#define HT_TOOL_HOOKS_SANDBOXES_H

#include "pub_tool_basics.h"

void ht_sandboxes_before_syscall(UInt number, const UWord* args);
/* Before anything else makes a system call. */
void ht_sandboxes_after_syscall(ThreadId tid, UInt number, const UWord* args, SysRes result);

#endif
