/* The process's life: fork, exec and exit, and the write that each calls for.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_HOOKS_PROCESS_H
#define HT_TOOL_HOOKS_PROCESS_H

#include "pub_tool_basics.h"

void ht_process_init(void);

void ht_process_before_syscall(UInt number, const UWord* arguments);
void ht_process_after_syscall(UInt number);

/* At an exit or a fatal signal. */
void ht_process_finish(Int exit_status);

#endif
