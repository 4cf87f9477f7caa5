/* Taking events out of the shared ring, in order, into the collector's own memory.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_RING_H
#define HT_COLLECTOR_RING_H

#include "native/shared.h"

/* The memory that is shared with the program. Nothing in it can be trusted, or be relied on to stay
 * as it was read. */
extern HtShared* ht_shared;

enum { HT_MOST_CELLS_OF_EVENT = 2 + HT_MOST_PAYLOAD_szB / HT_CELL_PAYLOAD_szB };
enum { HT_FULL_BATCH = 1024 };

/* Whole events, none with more than HT_MOST_PAYLOAD_szB. Their other fields are unchecked. */
typedef struct HtBatch {
   struct HtBatch* next;
   uint64_t start; /* the stamp at which it was taken */
   uint32_t n;
   HtCell cells[HT_FULL_BATCH + 2 * HT_MOST_CELLS_OF_EVENT];
} HtBatch;

/* Starts on a new ring, and forgets all of an earlier one. */
void ht_ring_open(HtShared* shared);

/* The next events, or NULL if none is ready. They last until the next call. Once no thread can send
 * any more, `is_final` skips what was left unpublished. */
const HtBatch* ht_ring_take(bool is_final);

/* Whether every event before this stamp has been taken. */
bool ht_ring_has_passed(uint64_t stamp);
/* Whether no sender has a stamp that is yet to be taken. */
bool ht_ring_is_empty(void);
/* Whether ht_ring_take has events ready that were moved out of the ring earlier. */
bool ht_ring_has_queue(void);
/* Whether so many senders have stopped in the middle of an event that the ring is of no more use.
 */
bool ht_ring_is_worn_out(void);

/* For the watcher's thread. If the ring is filling and nothing was taken since the last call, moves
 * its events to a bounded queue, so that the program needn't wait for a write. */
void ht_ring_relieve(void);

/* As fork. In the child, ht_ring_take_queued gives the events before `stamp` not yet taken. */
int ht_ring_fork(uint64_t stamp);
const HtBatch* ht_ring_take_queued(uint64_t stamp);

/* Copies an event's payload, and returns its size. */
size_t ht_payload_of(const HtCell* event, void* payload);

#endif
