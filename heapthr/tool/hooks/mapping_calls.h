/* Reports the program's mmap, brk and their kin to the engine.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_TOOL_HOOKS_MAPPING_CALLS_H
#define HT_TOOL_HOOKS_MAPPING_CALLS_H

#include "pub_tool_basics.h"

/* Under --pages-as-heap=yes, leaves the program its own malloc. */
void ht_mapping_calls_init(void);

void ht_mapping_calls_after_syscall(ThreadId tid, UInt number, const UWord* arguments,
                                    SysRes result);

#endif
