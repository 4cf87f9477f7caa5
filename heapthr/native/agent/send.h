/* Writing events to the ring. Any thread may send at any time, also from a signal handler that has
 * interrupted a send. Nothing here changes errno.
 *
 * When the ring is full, an exact recording waits. A sampled one drops the event, and counts that.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_AGENT_SEND_H
#define HT_AGENT_SEND_H

#include "native/agent/delays.h"
#include "native/agent/session.h"

#include <sys/types.h>

/* Sends an event with a payload of at most HT_MOST_PAYLOAD_szB. Only 48 bits of `value` arrive. Any
 * event that is sent after this call has returned comes later. False if it wasn't sent. */
bool ht_send(HtEventKind kind, uint32_t number, uint64_t value, const void* payload, size_t szB);

/* Sends a mark of the clock, so that the next event has its exact time. */
void ht_send_time(void);

/* Sends a call, and waits for the collector to handle it. Copies at most `room` bytes of the reply,
 * and returns how many; or -1 if nothing is recorded or the collector is gone. */
ssize_t ht_send_call(HtCallKind kind, const void* payload, size_t szB, void* reply, size_t room);

/* Returns once the collector has handled all that was sent, or is gone. */
void ht_send_wait(void);

/* As ht_send_wait, but a sampled recording only wakes the collector. */
void ht_send_hurry(void);

/* Whether half of the ring is free. */
bool ht_send_has_spare_room(HtShared* shared);
/* Ends the session if its collector has finished or died. */
void ht_send_check_collector(HtShared* shared);

/*--- The quick way, for an event of one cell ---*/

enum { HT_STAMPS_PER_MARK = 1024 };

/* The slow path of ht_send_cell, for when a bit of `attention` is set. Under --sample one always
 * is. */
void ht_send_attentively(HtShared* shared, HtCell cell);
/* Publishes a cell whose stamp is taken: waits for room, and sends a mark if one is due. */
void ht_send_finish(HtShared* shared, uint64_t stamp, HtCell cell);

HT_INLINE void ht_publish(HtShared* shared, uint64_t stamp, HtCell cell)
{
   HtCell* place = &shared->ring[stamp % HT_RING_CELLS];
   __atomic_store_n(&place->first, cell.first, __ATOMIC_RELAXED);
   HT_STORE(place->last, cell.last | ht_lap_of(stamp));
}

/* glibc has this from 2.32 on. */
extern char ht_libc_has_one_thread __asm__("__libc_single_threaded") __attribute__((weak));

/* The collector has read the cells ahead, so they must be taken back from its cache. With one
 * thread, only a signal can come between, and one instruction without the bus lock is enough. */
HT_INLINE uint64_t ht_take_stamp(HtShared* shared)
{
#if defined(__x86_64__)
   enum { CELLS_AHEAD = 32 };
   uint64_t stamp = 1;
   if (&ht_libc_has_one_thread && ht_libc_has_one_thread)
      __asm__ volatile("xaddq %0, %1" : "+r"(stamp), "+m"(shared->head) : : "memory");
   else
      stamp = __atomic_fetch_add(&shared->head, 1, __ATOMIC_RELAXED);
   __asm__("prefetchw %0" : : "m"(shared->ring[(stamp + CELLS_AHEAD) % HT_RING_CELLS]));
   return stamp;
#else
   return __atomic_fetch_add(&shared->head, 1, __ATOMIC_ACQ_REL);
#endif
}

HT_INLINE void ht_send_stamped(HtShared* shared, HtCell cell)
{
   const uint64_t stamp = ht_take_stamp(shared);
   if (HT_LIKELY(stamp < HT_LOAD(shared->limit) && stamp % HT_STAMPS_PER_MARK != 0))
      ht_publish(shared, stamp, cell);
   else
      ht_send_finish(shared, stamp, cell);
}

HT_INLINE void ht_send_cell(HtShared* shared, HtCell cell)
{
   const uint32_t attention = __atomic_load_n(&shared->attention, __ATOMIC_RELAXED);
   if (HT_UNLIKELY(attention) && (attention != HT_TIME_AFTER_DELAYS || ht_may_touch_new_page(cell)))
      ht_send_attentively(shared, cell);
   else
      ht_send_stamped(shared, cell);
}

#endif
