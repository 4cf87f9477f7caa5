/* The call stack of a held thread, on x86-64.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ATTACH_WALK_H
#define HT_ATTACH_WALK_H

#include "native/attach/hold.h"

enum { HT_MOST_WALKED = 512 };

typedef struct {
   size_t n;
   uintptr_t code[HT_MOST_WALKED]; /* an address in each frame's function, innermost first */
   bool is_whole;                  /* it reaches the thread's first function */
   bool is_in_handler;             /* of a signal */
} HtWalk;

/* Learns the tracee's objects as they are listed now. They must stay so until the next call. */
void ht_walk_prepare(const HtTracee* tracee);
void ht_walk(const HtHold* hold, HtWalk* walk);
void ht_walk_finish(void);

#endif
