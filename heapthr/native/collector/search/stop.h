/* Making the whole program stand still, with every event that it has begun handled.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_SEARCH_STOP_H
#define HT_COLLECTOR_SEARCH_STOP_H

#include "native/attach/hold.h"

typedef HT_VECTOR(HtHold) HtHolds;

/* Returns NULL, or why the program can't be stopped, with the way out. It handles events, also from
 * within the handler of one, so a whole other search may be made meanwhile. */
const char* ht_stop_program(void);
/* Lets it go on. */
void ht_stop_end(void);

/* While it stands still. A thread that is not HT_HOLD_HELD has ended, or can't leave the kernel. */
const HtHolds* ht_stop_threads(void);
/* A thread through which /proc shows the memory. The main one may have ended. */
int ht_stop_live_lwp(void);
/* Whether it has been killed since it was stopped. */
bool ht_stop_was_killed(void);

/* Call it often: lets go of the threads that have stopped only after the search. */
void ht_stop_release_late(void);
/* In a forked collector, which traces nobody. */
void ht_stop_forget(void);

#endif
