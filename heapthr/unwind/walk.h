/* The two ways to put a stack together, frame by frame.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_UNWIND_WALK_H
#define HT_UNWIND_WALK_H

#include "unwind/memos.h"
#include "unwind/roles.h"

/* Fills a trace through the core's unwinder. */
void ht_walk_by_core(ThreadId tid, HtTrace* trace);

#if defined(VGA_amd64)
/* Fills an empty trace with the same frames, by the rules, and lists what it relied on. Fails at
 * anything odd: a read outside the stack, or a caller's frame below its callee's. */
Bool ht_walk_by_rules(const HtOrigin* origin, HtTrace* trace, HtEvidence* evidence);
#endif

#endif
