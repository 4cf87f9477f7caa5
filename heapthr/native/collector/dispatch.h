/* Handing each event to the module that knows it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_DISPATCH_H
#define HT_COLLECTOR_DISPATCH_H

#include "native/collector/ring.h"

/* The agent's number for the stack of the event in hand. */
extern uint32_t ht_event_stack;

/* Leaves the engine's backlog settled. After a fork's event, this returns in two collectors. */
void ht_dispatch(const HtBatch* batch);

/* From within the handler of an event: handles the rest of its batch now, so that later batches may
 * follow. The event's payload is then gone. Does nothing elsewhere. */
void ht_dispatch_rest(void);

/* Handles only the events that give a stack or an object its number. */
void ht_dispatch_definitions(const HtCell* cell, const HtCell* end);

/* Moves the model's clock, by the monotonic one, and does what falls due by then. */
void ht_dispatch_time(uint64_t monotonic_us);

#endif
