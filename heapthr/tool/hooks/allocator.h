/* The allocator calls of the program: each finds its site, goes to the heap, and is accounted.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_HOOKS_ALLOCATOR_H
#define HT_TOOL_HOOKS_ALLOCATOR_H

#include "tool/preload/calls.h"

#include "pub_tool_basics.h"

/* Asks the core to replace malloc. Call before the options are read. */
void ht_allocator_register(void);
void ht_allocator_init(void);

/* For tool/instrument/entries.h: these run inside translated code. Each takes the call's first two
 * arguments and the function that was called. It returns the result, or HT_DECLINED with nothing
 * changed. */
typedef UWord HtEntry(UWord first, UWord second, Addr original);
HtEntry ht_enter_malloc, ht_enter_calloc, ht_enter_free, ht_enter_new, ht_enter_delete;

/* Notices advice on, or protection of, a block's pages that must not outlive the block. */
void ht_allocator_after_syscall(UInt number, const UWord* arguments);

/* Answers the preload's HT_USERREQ_CONNECT. */
void ht_allocator_connect(HtCalls* calls, const HtBindings* bindings);

#endif
