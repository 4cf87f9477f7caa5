/* Stacks whose guard is made by MADV_GUARD_INSTALL, as glibc's are from 2.42 on. Such a guard
 * leaves the mapping's protection as it is, so the core merges the stack with its neighbours, and
 * its segment no longer tells where the stack starts.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_HOST_GUARDED_STACKS_H
#define HT_TOOL_HOST_GUARDED_STACKS_H

#include "pub_tool_basics.h"

/* Each reports a call that succeeded. */
void ht_guarded_stacks_map(ThreadId tid, Addr start, SizeT szB);
void ht_guarded_stacks_guard(ThreadId tid, Addr start, SizeT szB);
void ht_guarded_stacks_unmap(Addr start, SizeT szB);

/* The end of the nearest guard below `address`, if one call mapped both; or 0. */
Addr ht_guarded_stack_start(Addr address);

#endif
