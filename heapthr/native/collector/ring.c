/* A stamp that was taken and not yet published is a gap. A gap mostly closes within a time slice.
 * One that doesn't becomes a hole: the collector goes on past it, and retires its cell. If the
 * event does come, it is put before the batch being taken. That order is as true as its stamp's:
 * the call that sent it had not returned, so no event in between can depend on it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/ring.h"

#include "engine/model/containers.h"
#include "engine/model/settings.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
   LONGEST_GAP_US = 250000,
   MOST_RETIRED = HT_RING_CELLS / 16,
   MOST_QUEUED_OF_BURST = (24 << 20) / sizeof(HtBatch),
   MOST_QUEUED_OF_SAMPLE = (8 << 20) / sizeof(HtBatch),
   MOST_QUEUED = (128 << 20) / sizeof(HtBatch)
};

HtShared* ht_shared;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for every change to `ring` */

static struct Ring {
   uint64_t next; /* the stamp to copy next */
   struct {
      uint64_t stamp, since_us, head;
   } gap;
   HT_VECTOR(uint64_t) holes;
   uint32_t n_retired;
   uint8_t retired[HT_RING_CELLS / 8];
   HtBatch *first_queued, *last_queued;
   size_t n_queued, n_taken;
   bool was_served;
} ring;

static HtBatch current;

static HtCell cell_at(uint64_t stamp)
{
   const HtCell* cell = &ht_shared->ring[stamp % HT_RING_CELLS];
   const uint64_t last = HT_LOAD(cell->last);
   return (HtCell){__atomic_load_n(&cell->first, __ATOMIC_RELAXED), last};
}

static bool is_published(HtCell cell, uint64_t stamp)
{
   return (cell.last & 1) == ht_lap_of(stamp);
}

static bool is_retired(uint64_t stamp)
{
   return ring.retired[stamp % HT_RING_CELLS / 8] >> stamp % 8 & 1;
}

/* The stamp after the last that a sender has taken, as far as it can be of this lap. */
static uint64_t head(void)
{
   const uint64_t claimed = HT_LOAD(ht_shared->head);
   return claimed < ring.next ? ring.next : HT_MIN(claimed, ring.next + HT_RING_CELLS);
}

/* Copies the event that begins with `first`, and returns how many cells it has. */
static inline uint32_t copy_event(HtCell* to, HtCell first, uint64_t stamp)
{
   to[0] = first;
   if (HT_LIKELY(!(first.last & HT_HAS_PAYLOAD)))
      return 1;
   if (ht_cell_size(first) > HT_MOST_PAYLOAD_szB)
      to[0] = ht_cell(HT_EVENT_NOTHING, 0, 0, 0, 0);
   const uint32_t n = ht_cell_count(to[0]);
   for (uint32_t i = 1; i < n; i++)
      to[i] = cell_at(stamp + i);
   return n;
}

/*--- Holes ---*/

static void retire(uint64_t stamp)
{
   const size_t byte = stamp % HT_RING_CELLS / 8;
   ring.retired[byte] |= (uint8_t)(1 << stamp % 8);
   HT_STORE(ring.n_retired, ring.n_retired + 1);
   *ht_push(ring.holes) = stamp;
   HT_STORE(ht_shared->retired[byte], ring.retired[byte]);
}

static bool holds_up_others(void)
{
   for (uint64_t stamp = ring.next, end = head(); stamp < end; stamp++)
      if (!is_retired(stamp) && is_published(cell_at(stamp), stamp))
         return true;
   return false;
}

/* Times the gap at `next`, and makes it a hole once it has held up other events for too long. The
 * cells of an event's payload are retired with its first. */
static void watch_gap(void)
{
   const uint64_t now_us = ht_monotonic_us();
   if (ring.gap.stamp != ring.next || ring.gap.head <= ring.next) {
      ring.gap.stamp = ring.next;
      ring.gap.since_us = now_us;
      ring.gap.head = head();
   } else if (now_us - ring.gap.since_us >= LONGEST_GAP_US && holds_up_others()) {
      HT_STORE(ht_shared->limit, 0);
      uint64_t stamp = ring.next;
      do
         retire(stamp++);
      while (
         stamp < ring.gap.head && ring.n_retired < MOST_RETIRED && !is_retired(stamp) &&
         (!is_published(cell_at(stamp), stamp) || ht_cell_kind(cell_at(stamp)) == HT_EVENT_MORE));
      ring.next = stamp;
   }
}

/* Puts the events that have come into holes at the batch's start. If they don't fit, returns false
 * with the batch holding some of them alone. */
static bool add_late_events(HtBatch* batch)
{
   static HtCell late[2 * HT_MOST_CELLS_OF_EVENT];
   uint32_t n = 0;
   size_t n_kept = 0;
   uint64_t filled_end = 0;
   bool all_fit = true;
   for (size_t i = 0; i < ring.holes.n; i++) {
      const uint64_t stamp = ring.holes.at[i];
      const HtCell cell = cell_at(stamp);
      const bool has_come = is_published(cell, stamp) && ht_cell_kind(cell) != HT_EVENT_MORE;
      if (stamp < filled_end)
         continue;
      all_fit &= !has_come || n < HT_MOST_CELLS_OF_EVENT;
      if (has_come && all_fit) {
         const uint32_t count = copy_event(late + n, cell, stamp);
         n += count;
         filled_end = stamp + count;
      } else {
         ring.holes.at[n_kept++] = stamp;
      }
   }
   ring.holes.n = n_kept;
   all_fit &= batch->n + n <= HT_COUNT_OF(batch->cells);
   if (!all_fit)
      batch->n = 0;
   memmove(batch->cells + n, batch->cells, batch->n * sizeof(HtCell));
   memcpy(batch->cells, late, n * sizeof(HtCell));
   batch->n += n;
   return all_fit;
}

/*--- Copying ---*/

static bool is_half_free(void)
{
   return head() - ring.next <= HT_RING_CELLS / 2;
}

/* Waking senders for each batch would cost more than they could send. */
static void make_room(bool has_run_dry)
{
   const uint64_t room = ring.next + HT_RING_CELLS;
   __atomic_store_n(&ht_shared->room, room, __ATOMIC_SEQ_CST);
   if (ring.n_retired == 0 && ht_shared->limit + HT_RING_CELLS / 16 <= room)
      HT_STORE(ht_shared->limit, room);
   if (__atomic_load_n(&ht_shared->has_waiters, __ATOMIC_SEQ_CST) &&
       (has_run_dry || is_half_free())) {
      HT_STORE(ht_shared->has_waiters, 0);
      __atomic_fetch_add(&ht_shared->room_news, 1, __ATOMIC_SEQ_CST);
      ht_futex_wake(&ht_shared->room_news);
   }
   if (HT_LOAD(ht_shared->attention) & HT_HOLD_BACK && is_half_free()) {
      __atomic_fetch_and(&ht_shared->attention, ~HT_HOLD_BACK, __ATOMIC_SEQ_CST);
      ht_futex_wake(&ht_shared->attention);
   }
}

/* Copies published events of one cell, up to the ring's end, and returns how many. */
static uint32_t copy_plain(HtCell* to, uint64_t stamp, uint32_t most)
{
   enum { CELLS_AHEAD = 128 };
   const HtCell* from = &ht_shared->ring[stamp % HT_RING_CELLS];
   const uint64_t wanted = ht_lap_of(stamp);
   most = HT_MIN(most, HT_RING_CELLS - stamp % HT_RING_CELLS);
   for (uint32_t n = 0; n < most; n++) {
      __builtin_prefetch(from + n + CELLS_AHEAD);
      const uint64_t last = HT_LOAD(from[n].last);
      if ((last & (1 | HT_HAS_PAYLOAD)) != wanted)
         return n;
      to[n] = (HtCell){__atomic_load_n(&from[n].first, __ATOMIC_RELAXED), last};
   }
   return most;
}

static bool copy_batch(HtBatch* batch, bool is_final)
{
   const bool may_skip = is_final || ring.n_retired > 0;
   const uint64_t end = may_skip ? head() : 0;
   uint64_t stamp = batch->start = ring.next;
   uint32_t n = 0;
   while (n < HT_FULL_BATCH) {
      const uint32_t n_plain =
         may_skip ? 0 : copy_plain(batch->cells + n, stamp, HT_FULL_BATCH - n - 1);
      n += n_plain;
      stamp += n_plain;
      const HtCell cell = cell_at(stamp);
      if (HT_LIKELY(is_published(cell, stamp) && !(may_skip && is_retired(stamp)))) {
         const uint32_t count = copy_event(batch->cells + n, cell, stamp);
         n += count;
         stamp += count;
      } else if (stamp < end && (is_final || is_retired(stamp))) {
         stamp++;
      } else {
         break;
      }
   }
   batch->n = n;
   if (ring.holes.n == 0 || add_late_events(batch))
      ring.next = stamp;
   if (batch->n == 0 && ring.n_retired < MOST_RETIRED)
      watch_gap();
   make_room(n < HT_FULL_BATCH);
   return batch->n > 0;
}

/*--- The queue ---*/

static bool queue_batch(void)
{
   HtBatch* batch = malloc(sizeof *batch);
   if (!batch || !copy_batch(batch, false)) {
      free(batch);
      return false;
   }
   batch->next = NULL;
   *(ring.n_queued > 0 ? &ring.last_queued->next : &ring.first_queued) = batch;
   HT_STORE(ring.n_queued, ring.n_queued + 1);
   ring.last_queued = batch;
   return true;
}

static const HtBatch* unqueue(void)
{
   HtBatch* batch = ring.first_queued;
   memcpy(&current, batch, offsetof(HtBatch, cells) + batch->n * sizeof(HtCell));
   ring.first_queued = batch->next;
   ring.n_queued--;
   free(batch);
   return &current;
}

static bool may_queue(size_t most)
{
   return ring.n_queued < (ht_clo.sample_szB ? MOST_QUEUED_OF_SAMPLE : most);
}

void ht_ring_relieve(void)
{
   pthread_mutex_lock(&lock);
   while (!ring.was_served && may_queue(MOST_QUEUED) && head() - ring.next > HT_RING_CELLS / 8 &&
          queue_batch())
      continue;
   /* Or all the events during a long write would seem to have come at its start. */
   if (!ring.was_served)
      __atomic_fetch_or(&ht_shared->attention, HT_WANTS_TIME, __ATOMIC_RELAXED);
   ring.was_served = false;
   pthread_mutex_unlock(&lock);
}

/*--- For the main thread ---*/

void ht_ring_open(HtShared* shared)
{
   while (ring.n_queued > 0)
      unqueue();
   ht_free(ring.holes.at);
   ring = (struct Ring){0};
   ht_shared = shared;
   make_room(true);
}

const HtBatch* ht_ring_take(bool is_final)
{
   pthread_mutex_lock(&lock);
   ring.was_served = true;
   /* Copying is far quicker than accounting, so a burst of frees needn't make the program wait. */
   if (++ring.n_taken % 8 == 0)
      while (may_queue(MOST_QUEUED_OF_BURST) && head() - ring.next > HT_RING_CELLS / 2 &&
             queue_batch())
         continue;
   const HtBatch* batch = ring.n_queued > 0                ? unqueue()
                          : copy_batch(&current, is_final) ? &current
                                                           : NULL;
   pthread_mutex_unlock(&lock);
   return batch;
}

bool ht_ring_has_passed(uint64_t stamp)
{
   pthread_mutex_lock(&lock);
   const bool has_passed = (ring.n_queued > 0 ? ring.first_queued->start : ring.next) >= stamp;
   pthread_mutex_unlock(&lock);
   return has_passed;
}

bool ht_ring_is_empty(void)
{
   return ht_ring_has_passed(HT_LOAD(ht_shared->head));
}

bool ht_ring_has_queue(void)
{
   return __atomic_load_n(&ring.n_queued, __ATOMIC_RELAXED) > 0;
}

bool ht_ring_is_worn_out(void)
{
   return __atomic_load_n(&ring.n_retired, __ATOMIC_RELAXED) >= MOST_RETIRED;
}

int ht_ring_fork(uint64_t stamp)
{
   pthread_mutex_lock(&lock);
   while (ring.next < stamp && ring.n_queued < 2 * MOST_QUEUED && queue_batch())
      continue;
   const int child = fork();
   pthread_mutex_unlock(&lock);
   return child;
}

const HtBatch* ht_ring_take_queued(uint64_t stamp)
{
   return ring.n_queued > 0 && ring.first_queued->start < stamp ? unqueue() : NULL;
}

size_t ht_payload_of(const HtCell* event, void* payload)
{
   const size_t szB = event->last & HT_HAS_PAYLOAD ? ht_cell_size(*event) : 0;
   for (size_t done = 0; done < szB; done += HT_CELL_PAYLOAD_szB) {
      event++;
      const uint64_t words[2] = {event->first, event->last >> 8};
      memcpy((char*)payload + done, words, HT_MIN(szB - done, HT_CELL_PAYLOAD_szB));
   }
   return szB;
}
