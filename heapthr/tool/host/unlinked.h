/* Has the core read a library whose file has no name: a memfd, or one that was deleted before it
 * was loaded. The core opens an object by its path, so it would know neither its symbols nor how to
 * unwind it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_HOST_UNLINKED_H
#define HT_TOOL_HOST_UNLINKED_H

#include "pub_tool_basics.h"

/* Call after each system call, while the program still has the file's descriptor. */
void ht_unlinked_after_syscall(UInt number, const UWord* arguments, SysRes result);

#endif
