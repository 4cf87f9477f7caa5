/* The program's threads, from the agent's events to the engine's. The slots are the agent's.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_THREADS_H
#define HT_COLLECTOR_THREADS_H

#include "engine/host/symbols.h"
#include "native/events.h"

/* Threads for which the agent had no slot left share this one. */
enum { HT_SPARE_SLOT = HT_THREAD_SLOTS };

/* Call these around any event that needs its thread, the sender. The first gives the slot to use,
 * and makes sure that it has a running thread. A thread that has ended, but still sends events as
 * it cleans up, counts as running until the second. */
HtSlot ht_sender_enter(uint32_t slot);
void ht_sender_leave(HtSlot slot);

void ht_sender_born(const HtThreadBirth* birth, HtStack creation_stack);
/* `handle` is the pthread_t of the thread that was named, or 0 for the sender. */
void ht_sender_named(uint32_t sender, uint64_t handle, const char* name);
void ht_sender_ended(uint32_t slot, const char* name);

#endif
