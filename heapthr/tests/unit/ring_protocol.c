/* Both sides of the native recorder's ring in one process, for ThreadSanitizer: the agent's send.c
 * in several threads, and the collector's ring.c in two.
 *
 * Every event must arrive once and whole, and after each event that its sender knew to be sent.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/settings.h"
#include "native/agent/search.h"
#include "native/agent/send.h"
#include "native/collector/ring.h"

#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { SENDERS = 4, EVENTS = 80000, STALLER = SENDERS + 1 };

static HtShared shared;
HtGate ht_gate = {.session = 2, .shared = &shared};
HtSettings ht_settings;
__typeof__(ht_clo) ht_clo;
__thread HtAgentThread ht_self = {.session = 2};

static uint32_t n_sent[STALLER + 1], n_taken[STALLER + 1];
static bool is_over;

HtShared* ht_session_enter(void)
{
   return &shared;
}

void ht_session_end(HtShared* ended)
{
   assert(!"a sender gave up");
}

void ht_search_admit_collector(HtShared* asking)
{
   assert(!"nobody asked for a search");
}

static size_t fill(char* payload, uint32_t serial)
{
   const size_t szB = serial % 5000 == 0 ? HT_MOST_PAYLOAD_szB : serial % 200;
   for (size_t i = 0; i < szB; i++)
      payload[i] = (char)(serial + i * 7);
   return szB;
}

static uint32_t neighbour_of(uint32_t slot)
{
   return slot % SENDERS + 1;
}

/*--- The agent's side ---*/

static void call(uint32_t serial)
{
   uint32_t reply = 0;
   assert(ht_send_call(HT_CALL_SYNC, NULL, 0, &reply, sizeof reply) == sizeof reply);
   assert(reply == serial + 1);
}

/* An event's number is its serial, and its value is how many the neighbour has sent. */
static void* send_all(void* argument)
{
   const uint32_t slot = ht_self.slot = (uint16_t)(uintptr_t)argument;
   char payload[HT_MOST_PAYLOAD_szB];
   for (uint32_t serial = 0; serial < EVENTS; serial++) {
      const uint32_t known = HT_LOAD(n_sent[neighbour_of(slot)]);
      if (serial % 8 == 0)
         assert(ht_send(HT_EVENT_STACK, serial, known, payload, fill(payload, serial)));
      else
         ht_send_cell(&shared, ht_cell(HT_EVENT_FREE, slot, known, serial, 0));
      HT_STORE(n_sent[slot], serial + 1);
      if (serial > EVENTS / 2 && serial % 4000 == 0)
         call(serial);
   }
   return NULL;
}

/*--- The collector's side ---*/

static void answer(uint32_t slot, HtReplyBox* box)
{
   memcpy(box->text, &n_taken[slot], box->szB = sizeof *n_taken);
   HT_STORE(box->state, HT_BOX_ANSWERED);
   ht_futex_wake(&box->state);
}

static void check(const HtCell* event)
{
   char payload[HT_MOST_PAYLOAD_szB], expected[HT_MOST_PAYLOAD_szB];
   const HtEventKind kind = ht_cell_kind(*event);
   const uint32_t slot = ht_cell_slot(*event), number = ht_cell_number(*event);
   if (kind == HT_EVENT_TIME || kind == HT_EVENT_NOTHING)
      return;
   if (kind == HT_EVENT_CALL) {
      answer(slot, &shared.boxes[number]);
      return;
   }
   assert(number == n_taken[slot] && ht_cell_value(*event) <= n_taken[neighbour_of(slot)]);
   n_taken[slot]++;
   if (kind == HT_EVENT_STACK) {
      const size_t szB = fill(expected, number);
      assert(ht_payload_of(event, payload) == szB && memcmp(payload, expected, szB) == 0);
   }
}

static void take_until(uint32_t slot, uint32_t count)
{
   while (n_taken[slot] < count) {
      const HtBatch* batch = ht_ring_take(false);
      for (uint32_t i = 0; batch && i < batch->n; i += ht_cell_count(batch->cells[i]))
         check(&batch->cells[i]);
      __atomic_fetch_or(&shared.attention, HT_WANTS_TIME, __ATOMIC_RELAXED);
      if (!batch)
         usleep(200);
   }
}

static void* watch(void* unused)
{
   while (!HT_LOAD(is_over)) {
      __atomic_fetch_add(&shared.pulse, 1, __ATOMIC_RELAXED);
      ht_ring_relieve();
      usleep(4000);
   }
   return unused;
}

int main(void)
{
   shared.version = HT_PROTOCOL_VERSION;
   pthread_t senders[SENDERS], watcher;
   ht_ring_open(&shared);
   /* One sender stops between stamping and publishing, for more than a lap. */
   const uint64_t stalled = ht_take_stamp(&shared);
   pthread_create(&watcher, NULL, watch, NULL);
   for (uintptr_t slot = 1; slot <= SENDERS; slot++)
      pthread_create(&senders[slot - 1], NULL, send_all, (void*)slot);
   while (!ht_ring_has_queue())
      usleep(1000);
   for (uint32_t slot = 1; slot <= SENDERS; slot++)
      take_until(slot, EVENTS);
   assert(HT_LOAD(shared.head) > 2 * HT_RING_CELLS);
   ht_publish(&shared, stalled, ht_cell(HT_EVENT_FREE, STALLER, 0, 0, 0));
   take_until(STALLER, 1);
   for (int i = 0; i < SENDERS; i++)
      pthread_join(senders[i], NULL);
   HT_STORE(is_over, true);
   pthread_join(watcher, NULL);
   printf("%u\n", n_taken[1] + n_taken[2] + n_taken[3] + n_taken[4] + n_taken[STALLER]);
   return 0;
}
