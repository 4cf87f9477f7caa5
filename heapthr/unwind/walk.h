/* Puts a stack together frame by frame, by the rules, on amd64.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_UNWIND_WALK_H
#define HT_UNWIND_WALK_H

#include "unwind/memos.h"
#include "unwind/roles.h"

typedef enum {
   HT_WALK_DONE,
   HT_WALK_UNSURE, /* neither a rule nor the host could take a step */
   HT_WALK_ASTRAY, /* a step led outside the stack, or down it */
} HtWalkEnd;

#if defined(__x86_64__)
/* Fills an empty trace, as far as it gets, and lists what it relied on. */
HtWalkEnd ht_walk_by_rules(HtOrigin* origin, HtTrace* trace, HtEvidence* evidence);

/* Given by the host: takes the step from a frame whose rule is HT_CFA_UNSURE, and leaves the return
 * address in `ip`. If that leads to another stack, it moves the origin there. */
bool ht_walk_unsure_step(HtOrigin* origin, HtRegisters* registers);
#endif

#endif
