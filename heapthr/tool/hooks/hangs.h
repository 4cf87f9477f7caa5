/* Writes the profile, and warns, before a system call in which Valgrind itself may hang.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_TOOL_HOOKS_HANGS_H
#define HT_TOOL_HOOKS_HANGS_H

#include "pub_tool_basics.h"

void ht_hangs_before_syscall(UInt number, const UWord* args);

#endif
