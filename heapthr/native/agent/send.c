/* All but the quick way of sending: marks of the clock, payloads, calls, and waiting.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/send.h"

#include "native/agent/search.h"

#include <string.h>

/*--- Waiting for the collector ---*/

enum { NAP_US = 100000 };

typedef struct {
   uint32_t pulse;
   uint64_t silent_us;
} Patience;

/* Sleeps a little on `word`. Returns false, with the session ended, if the collector has finished
 * or shows no sign of life. */
static bool wait_a_little(HtShared* shared, Patience* patience, uint32_t* word, uint32_t value)
{
   if (HT_LOAD(ht_gate.shared) != shared)
      return false;
   if (patience->silent_us >= HT_PATIENCE_US) {
      uint32_t recording = HT_RECORDING;
      HT_STORE(shared->cut_us, ht_monotonic_us());
      __atomic_compare_exchange_n(&shared->state, &recording, HT_CUT, false, __ATOMIC_SEQ_CST,
                                  __ATOMIC_SEQ_CST);
   }
   if (ht_shared_is_abandoned(shared)) {
      ht_session_end(shared);
      return false;
   }
   const uint64_t start_us = ht_monotonic_us();
   ht_ring_doorbell(shared);
   ht_futex_wait(word, value, NAP_US);
   /* A much longer nap means that the program itself stood still, perhaps with the collector. */
   const uint64_t nap_us = ht_monotonic_us() - start_us;
   const uint32_t pulse = HT_LOAD(shared->pulse);
   if (pulse == patience->pulse)
      patience->silent_us += nap_us < 2 * NAP_US ? nap_us : NAP_US;
   else
      *patience = (Patience){pulse, 0};
   return true;
}

static bool wait_for_room(HtShared* shared, uint64_t end)
{
   if (end <= HT_LOAD(shared->room))
      return true;
   const uint64_t start_us = ht_monotonic_us();
   Patience patience = {HT_LOAD(shared->pulse), 0};
   __atomic_fetch_or(&shared->attention, HT_HOLD_BACK, __ATOMIC_SEQ_CST);
   for (;;) {
      const uint32_t news = HT_LOAD(shared->room_news);
      __atomic_store_n(&shared->has_waiters, 1, __ATOMIC_SEQ_CST);
      if (end <= __atomic_load_n(&shared->room, __ATOMIC_SEQ_CST))
         break;
      if (!wait_a_little(shared, &patience, &shared->room_news, news))
         return false;
   }
   __atomic_fetch_add(&shared->waited_us, ht_monotonic_us() - start_us, __ATOMIC_RELAXED);
   return true;
}

/* A thread that sleeps with a stamp leaves a gap, at which the collector must wait until that very
 * thread has run. So once the ring has filled, the others sleep before they take one. */
static void hold_back(HtShared* shared, HtEventKind kind)
{
   uint32_t attention = HT_LOAD(shared->attention);
   if (kind >= HT_EVENT_RESIZED || !(attention & HT_HOLD_BACK))
      return;
   const uint64_t start_us = ht_monotonic_us();
   Patience patience = {HT_LOAD(shared->pulse), 0};
   while (attention & HT_HOLD_BACK &&
          wait_a_little(shared, &patience, &shared->attention, attention))
      attention = HT_LOAD(shared->attention);
   __atomic_fetch_add(&shared->waited_us, ht_monotonic_us() - start_us, __ATOMIC_RELAXED);
}

/*--- Stamps ---*/

static bool is_retired(HtShared* shared, uint64_t stamp)
{
   return HT_LOAD(shared->retired[stamp % HT_RING_CELLS / 8]) >> stamp % 8 & 1;
}

static bool has_free_cells(HtShared* shared, uint32_t n)
{
   return HT_LOAD(shared->head) + n <= HT_LOAD(shared->room);
}

bool ht_send_has_spare_room(HtShared* shared)
{
   return has_free_cells(shared, HT_RING_CELLS / 2);
}

/* Under --sample, takes only cells that are free, and so never has to wait for them. The collector
 * then naps for long, so a burst of events wakes it. */
static bool take_stamps(HtShared* shared, uint64_t* stamp, uint32_t n)
{
   if (!ht_settings.sample_szB) {
      *stamp = __atomic_fetch_add(&shared->head, n, __ATOMIC_RELAXED);
      return true;
   }
   if (!has_free_cells(shared, HT_RING_CELLS / 16 * 15) && !HT_LOAD(shared->doorbell))
      ht_ring_doorbell(shared);
   for (*stamp = HT_LOAD(shared->head); *stamp + n <= HT_LOAD(shared->room);)
      if (__atomic_compare_exchange_n(&shared->head, stamp, *stamp + n, false, __ATOMIC_ACQ_REL,
                                      __ATOMIC_ACQUIRE))
         return true;
   __atomic_fetch_add(&shared->dropped_others, 1, __ATOMIC_RELAXED);
   return false;
}

/* Waits until the `n` cells from `*stamp` are free. If one is retired, gives them up, and takes a
 * new stamp. False if the session has ended. */
static bool secure(HtShared* shared, uint64_t* stamp, uint32_t n)
{
   while (*stamp + n > HT_LOAD(shared->limit)) {
      if (!wait_for_room(shared, *stamp + n))
         return false;
      uint32_t n_usable = 0;
      while (n_usable < n && !is_retired(shared, *stamp + n_usable))
         n_usable++;
      if (n_usable == n)
         break;
      for (uint32_t i = 0; i < n; i++)
         if (!is_retired(shared, *stamp + i))
            ht_publish(shared, *stamp + i, ht_cell(HT_EVENT_NOTHING, 0, 0, 0, 0));
      if (!take_stamps(shared, stamp, n))
         return false;
   }
   return true;
}

static HtCell cell_of_payload(const char* rest, size_t szB)
{
   uint64_t words[2] = {0};
   memcpy(words, rest, szB < HT_CELL_PAYLOAD_szB ? szB : HT_CELL_PAYLOAD_szB);
   return (HtCell){words[0], words[1] << 8 | HT_EVENT_MORE << 2};
}

static bool send_event(HtShared* shared, HtCell cell, const char* payload)
{
   const uint32_t n = ht_cell_count(cell);
   uint64_t stamp;
   if (!take_stamps(shared, &stamp, n) || !secure(shared, &stamp, n))
      return false;
   for (uint32_t i = 1, done = 0; i < n; i++, done += HT_CELL_PAYLOAD_szB)
      ht_publish(shared, stamp + i, cell_of_payload(payload + done, ht_cell_size(cell) - done));
   ht_publish(shared, stamp, cell);
   return true;
}

/*--- Time ---*/

static void send_clock(HtShared* shared, bool is_for_delay)
{
   if (ht_settings.sample_szB && !ht_send_has_spare_room(shared))
      return;
   const uint64_t now_ns = ht_monotonic_ns();
   send_event(shared,
              ht_cell(HT_EVENT_TIME, 0, now_ns / 1000, (uint32_t)(now_ns % 1000), is_for_delay),
              NULL);
}

static void send_mark(HtShared* shared)
{
   send_clock(shared, false);
}

void ht_send_time(void)
{
   HtShared* shared = ht_session();
   if (shared)
      send_mark(shared);
}

void ht_send_check_collector(HtShared* shared)
{
   if (ht_shared_is_abandoned(shared))
      ht_session_end(shared);
}

static void attend(HtShared* shared)
{
   uint32_t attention = HT_LOAD(shared->attention);
   if (attention != HT_ALWAYS_TIME)
      attention = __atomic_fetch_and(
         &shared->attention, ~(HT_WANTS_TIME | HT_WANTS_TO_TRACE | HT_ASLEEP), __ATOMIC_SEQ_CST);
   if (attention & HT_WANTS_TO_TRACE)
      ht_search_admit_collector(shared);
   send_mark(shared);
   if (attention & HT_ASLEEP)
      ht_ring_doorbell(shared);
   if (attention != HT_ALWAYS_TIME || ht_settings.sample_szB)
      ht_send_check_collector(shared);
}

/* Not at the end of a resize, which is what the collector waits for. */
static void pause_for_search(HtShared* shared, HtEventKind kind)
{
   if (kind >= HT_EVENT_RESIZED || !(HT_LOAD(shared->attention) & HT_PAUSE))
      return;
   Patience patience = {HT_LOAD(shared->pulse), 0};
   while (HT_LOAD(shared->paused) && wait_a_little(shared, &patience, &shared->paused, 1))
      continue;
}

__attribute__((noinline)) void ht_send_attentively(HtShared* shared, HtCell cell)
{
   if (HT_LOAD(shared->attention) != HT_TIME_AFTER_DELAYS) {
      hold_back(shared, ht_cell_kind(cell));
      pause_for_search(shared, ht_cell_kind(cell));
      attend(shared);
   } else if (ht_thread_was_delayed()) {
      send_clock(shared, true);
   }
   if (ht_settings.sample_szB)
      send_event(shared, cell, NULL);
   else
      ht_send_stamped(shared, cell);
}

/* The marks by count keep time while the collector gets no processor, and so asks for none. */
__attribute__((noinline)) void ht_send_finish(HtShared* shared, uint64_t stamp, HtCell cell)
{
   if (!secure(shared, &stamp, 1))
      return;
   ht_publish(shared, stamp, cell);
   if (stamp % HT_STAMPS_PER_MARK != 0)
      return;
   send_mark(shared);
   ht_send_check_collector(shared);
}

/*--- Payloads and calls ---*/

static bool send_payload(HtShared* shared, HtEventKind kind, uint32_t number, uint64_t value,
                         const void* payload, size_t szB)
{
   if (szB > HT_MOST_PAYLOAD_szB)
      return false;
   if (HT_LOAD(shared->attention))
      attend(shared);
   HtCell cell = ht_cell(kind, ht_self.slot, value, number, (uint32_t)szB);
   cell.last |= HT_HAS_PAYLOAD;
   return send_event(shared, cell, payload);
}

bool ht_send(HtEventKind kind, uint32_t number, uint64_t value, const void* payload, size_t szB)
{
   HtShared* shared = ht_session();
   return shared && send_payload(shared, kind, number, value, payload, szB);
}

/* The number of a box that is now the caller's, or -1. */
static int take_box(HtShared* shared, Patience* patience)
{
   do {
      for (int i = 0; i < HT_REPLY_BOXES; i++) {
         uint32_t state = HT_BOX_FREE;
         if (__atomic_compare_exchange_n(&shared->boxes[i].state, &state, HT_BOX_WAITING, false,
                                         __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            return i;
      }
   } while (wait_a_little(shared, patience, &shared->boxes[0].state, HT_BOX_WAITING));
   return -1;
}

ssize_t ht_send_call(HtCallKind kind, const void* payload, size_t szB, void* reply, size_t room)
{
   HtShared* shared = ht_session();
   if (!shared)
      return -1;
   Patience patience = {HT_LOAD(shared->pulse), 0};
   const int number = take_box(shared, &patience);
   if (number < 0)
      return -1;
   HtReplyBox* box = &shared->boxes[number];
   box->szB = 0; /* a collector that ends answers every box, and writes no reply */
   send_mark(shared);
   bool waits = wait_for_room(shared, HT_LOAD(shared->head) + HT_RING_CELLS / 64) &&
                send_payload(shared, HT_EVENT_CALL, (uint32_t)number, kind, payload, szB);
   while (waits && HT_LOAD(box->state) != HT_BOX_ANSWERED)
      waits = wait_a_little(shared, &patience, &box->state, HT_BOX_WAITING);
   const size_t reply_szB = box->szB < room ? box->szB : room;
   if (waits && reply_szB > 0)
      memcpy(reply, box->text, reply_szB);
   HT_STORE(box->state, HT_BOX_FREE);
   return waits ? (ssize_t)reply_szB : -1;
}

void ht_send_wait(void)
{
   ht_send_call(HT_CALL_SYNC, NULL, 0, NULL, 0);
}

void ht_send_hurry(void)
{
   HtShared* shared = ht_session();
   if (!ht_settings.sample_szB)
      ht_send_wait();
   else if (shared)
      ht_ring_doorbell(shared);
}
