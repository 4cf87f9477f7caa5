/* What the tool asks of the core's unwinder, and where a thread's stack starts and ends.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_HOST_CORE_WALK_H
#define HT_TOOL_HOST_CORE_WALK_H

#include "tool/compat.h"
#include "unwind/walk.h"

#include "pub_tool_machine.h"

/* Fills a trace through the core's unwinder. */
void ht_walk_by_core(ThreadId tid, HtTrace* trace);

#if defined(VGA_amd64)

typedef struct {
   Addr start;  /* of the mapping that holds sp */
   Addr end;    /* the stack's last byte, which ends a page; all from sp to here is mapped */
   Bool is_own; /* the thread's own stack, not a coroutine's or a signal handler's */
} HtStackBounds;

/* Fails if the stack pointer is in no ordinary memory. */
Bool ht_stack_bounds(ThreadId tid, Addr sp, HtStackBounds* bounds);

#endif
#endif
