/* Allocations, frees and resizes, from the agent's events to the map and the engine.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_ALLOCATIONS_H
#define HT_COLLECTOR_ALLOCATIONS_H

#include "native/events.h"

/* Handles the events of blocks from `cell` on, and returns the first of another kind, or `end`.
 * They may be left in the engine's backlog. */
const HtCell* ht_allocations_handle(const HtCell* cell, const HtCell* end);

/* After an attach, sets the note about frees that went unseen, if any did. */
void ht_allocations_refresh_note(void);

/* Whether a thread has begun a resize, and not ended it. */
bool ht_allocations_in_resize(void);

/* In a forked collector: no resize of the parent's other threads will end here. */
void ht_allocations_after_fork(void);

#endif
