/* Writes nonsense to the memory that it shares with the collector, as any program could.
 *
 *    scribbler (events | memory) SEED COUNT
 *
 * `events` sends well-framed events of every kind by number. Some are made up, and some are changed
 * copies of what the agent has sent, so a new kind is covered with no change here. `memory` also
 * overwrites the counters and the cells, while the collector reads them.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario.h"

#include "engine/control/verbs.h"
#include "heapthr.h"
#include "native/events.h"

#include <dlfcn.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

ALLOCATOR(keep)

typedef struct {
   uint32_t kind, slot, number, size;
   uint64_t value;
   bool has_payload;
   uint64_t payload[HT_MOST_PAYLOAD_szB / 8 + 2];
} Event;

static HtShared* shared;
static Event samples[300];
static size_t n_samples;
static uint64_t seed;

static uint64_t any(void)
{
   uint64_t mixed = seed += 0x9E3779B97F4A7C15u;
   mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9u;
   mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EBu;
   return mixed ^ mixed >> 31;
}

static uint64_t below(uint64_t end)
{
   return any() % end;
}

/* Few enough values that events meet: the same block, thread, stack or range. */
static uint64_t word(void)
{
   const Event* sample = &samples[below(n_samples)];
   switch (below(10)) {
   case 0:
      return any() >> below(64);
   case 1:
      return ((uint64_t)1 << below(64)) - below(3);
   case 2:
      return -below(3) - (below(2) << 12);
   case 3:
      return below(8) << 32 | below(8);
   case 4:
      return below(32) << 12;
   case 5:
      return 0x10000 + below(2000) * 4;
   case 6:
      return below(2) ? sample->value : sample->payload[below(8)];
   default:
      return below(below(2) ? 4 : 40);
   }
}

/*--- Samples ---*/

static void* work(void* unused)
{
   pthread_setname_np(pthread_self(), "worker");
   HEAPTHR_THREAD_NAME("name");
   HEAPTHR_LABEL("label");
   HEAPTHR_PUSH_FRAME("function", "file", 1);
   HEAPTHR_SET_TYPE(keep(64), "type");
   HEAPTHR_POP_FRAME;
   HEAPTHR_SNAPSHOT("snapshot");
   free(realloc(keep(100), 20000000));
   char* pages = mmap(NULL, 1 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
   CHECK(mprotect(pages, 4096, PROT_NONE) == 0 && munmap(pages + 8192, 4096) == 0);
   CHECK(mremap(pages + 16384, 4096, 1 << 20, MREMAP_MAYMOVE) != MAP_FAILED);
   return unused;
}

static void find_shared(void)
{
   char line[512];
   FILE* maps = fopen("/proc/self/maps", "r");
   while (maps && !shared && fgets(line, sizeof line, maps))
      if (strstr(line, "/memfd:heapthr "))
         shared = (HtShared*)strtoul(line, NULL, 16);
   CHECK(shared && fclose(maps) == 0);
}

static void take_samples(void)
{
   for (uint64_t at = 0; at < shared->head && n_samples < COUNT_OF(samples);) {
      const HtCell cell = shared->ring[at];
      Event* event = &samples[n_samples++];
      *event = (Event){ht_cell_kind(cell),
                       ht_cell_slot(cell),
                       ht_cell_number(cell),
                       ht_cell_size(cell),
                       ht_cell_value(cell),
                       cell.last & HT_HAS_PAYLOAD,
                       {0}};
      for (uint32_t i = 1; i < ht_cell_count(cell); i++) {
         const uint64_t words[2] = {shared->ring[at + i].first, shared->ring[at + i].last >> 8};
         memcpy((char*)event->payload + (i - 1) * HT_CELL_PAYLOAD_szB, words, HT_CELL_PAYLOAD_szB);
      }
      at += ht_cell_count(cell);
   }
}

/*--- Events ---*/

static void change(Event* event)
{
   const size_t place = below(event->size % HT_MOST_PAYLOAD_szB / 8 % 16 + 1);
   switch (below(7)) {
   case 0:
      event->slot = (uint16_t)word();
      break;
   case 1:
      event->number = (uint32_t)word();
      break;
   case 2:
      event->value = word() & HT_VALUE_MASK;
      break;
   case 3:
      event->size = word() & HT_LARGEST_CELL_SIZE;
      break;
   case 4:
      event->payload[place] ^= (uint64_t)1 << below(64);
      break;
   default:
      event->payload[place] = word();
   }
}

static void make_up(Event* event)
{
   event->kind = below(below(20) ? HT_N_EVENT_KINDS : 64);
   event->slot = below(8);
   event->number = below(20);
   event->value = word() & HT_VALUE_MASK;
   event->has_payload = below(2);
   event->size = below(50) ? below(16) * 8 + (below(4) ? 0 : below(8)) : HT_MOST_PAYLOAD_szB;
   for (size_t i = 0; i <= event->size / 8; i++)
      event->payload[i] = word();
}

/* No payload may lead out of the test's folder, whatever its kind takes it for. Only the name of an
 * object is kept, which is opened for reading. */
static void confine(Event* event, bool keeps_objects)
{
   char* const text = (char*)event->payload;
   if (event->kind != HT_EVENT_OBJECT || !keeps_objects)
      for (char* slash = text; (slash = memchr(slash, '/', text + sizeof event->payload - slash));)
         *slash = '_';
}

static bool is_heard(void)
{
   return HT_LOAD(shared->state) == HT_RECORDING &&
          !(HT_LOAD(shared->collector) & FUTEX_OWNER_DIED);
}

static void ring_doorbell(void)
{
   HT_STORE(shared->doorbell, 1);
   syscall(SYS_futex, &shared->doorbell, FUTEX_WAKE, 1, 0, 0, 0);
   usleep(500);
}

static void publish(uint64_t stamp, HtCell cell)
{
   shared->ring[stamp % HT_RING_CELLS].first = cell.first;
   HT_STORE(shared->ring[stamp % HT_RING_CELLS].last, cell.last | ht_lap_of(stamp));
}

/* Returns how many cells it took. One that claims too large a payload takes only its first. */
static uint32_t send_at(uint64_t stamp, const Event* event)
{
   HtCell cell = ht_cell(event->kind, event->slot, event->value, event->number, event->size);
   cell.last |= event->has_payload ? HT_HAS_PAYLOAD : 0;
   const uint32_t n = event->size <= HT_MOST_PAYLOAD_szB ? ht_cell_count(cell) : 1;
   for (uint32_t i = 1; i < n; i++) {
      uint64_t words[2] = {0};
      memcpy(words, (const char*)event->payload + (i - 1) * HT_CELL_PAYLOAD_szB,
             HT_CELL_PAYLOAD_szB);
      publish(stamp + i, (HtCell){words[0], words[1] << 8 | HT_EVENT_MORE << 2});
   }
   publish(stamp, cell);
   return n;
}

/* Thins out the slow events, which write the profile, search the heap, open files or wait. */
static bool is_worth_sending(const Event* event)
{
   const bool is_call = event->kind == HT_EVENT_CALL;
   if (is_call && event->value == HT_CALL_EXIT)
      return false;
   if (is_call && (event->value == HT_CALL_EXEC || event->value == HT_CALL_SEARCH))
      return below(30) == 0;
   if (event->kind == HT_EVENT_REQUEST &&
       (event->number == HT_VERB_WRITE || event->number == HT_VERB_LEAK_CHECK ||
        event->number == HT_VERB_SNAPSHOT))
      return below(30) == 0;
   if (event->kind == HT_EVENT_OBJECT)
      return below(10) == 0;
   return event->kind != HT_EVENT_FORK || below(100) == 0;
}

static void next_event(Event* event, bool keeps_objects)
{
   do {
      if (below(2))
         *event = samples[below(n_samples)];
      else
         make_up(event);
      while (below(2))
         change(event);
   } while (!is_worth_sending(event));
   confine(event, keeps_objects);
}

static void await_room(uint64_t end)
{
   while (HT_LOAD(shared->room) < end && is_heard())
      ring_doorbell();
}

static void send_events(long count, bool keeps_objects)
{
   static Event event;
   /* Or the collector would wait for the child of each fork. */
   HT_STORE(shared->failed_fork, UINT32_MAX);
   for (; count > 0; count--) {
      next_event(&event, keeps_objects);
      await_room(shared->head + COUNT_OF(event.payload));
      HT_STORE(shared->head, shared->head + send_at(shared->head, &event));
   }
   /* The events were taken, and once a later one is, they have also been handled. */
   for (int i = 0; i < 2; i++) {
      await_room(shared->head + HT_RING_CELLS);
      HT_STORE(shared->head,
               shared->head + send_at(shared->head, &(Event){.kind = HT_EVENT_NOTHING}));
   }
}

/*--- Memory ---*/

static void overwrite(size_t start, size_t end)
{
   uint32_t* place = (uint32_t*)((char*)shared + start + below(end - start) / 4 * 4);
   if (place != &shared->state && place != &shared->failed_fork)
      HT_STORE(*place, (uint32_t)word());
}

static void scribble(long count)
{
   static Event event;
   uint64_t stamp = shared->head;
   memset(shared->ring, 0, stamp * sizeof(HtCell));
   for (; count > 0; count--) {
      next_event(&event, false);
      const size_t start = offsetof(HtShared, ring) + stamp % (HT_RING_CELLS - 4) * sizeof(HtCell);
      stamp += send_at(stamp, &event);
      if (below(100) == 0)
         overwrite(start, start + offsetof(HtCell, last));
      if (below(100) == 0)
         overwrite(start + sizeof(HtCell), start + 4 * sizeof(HtCell));
      overwrite(0, below(4) ? offsetof(HtShared, retired) : offsetof(HtShared, ring));
      HT_STORE(shared->head, below(100) ? stamp : word());
      if (below(200) == 0)
         ring_doorbell();
   }
   if (below(2))
      HT_STORE(shared->state, (uint32_t)word());
}

int main(int argc, char** argv)
{
   CHECK(argc == 4);
   seed = strtoull(argv[2], NULL, 10);
   in_thread(work, NULL);
   dlclose(dlopen("libm.so.6", RTLD_NOW));
   find_shared();
   take_samples();
   if (strcmp(argv[1], "memory") == 0) {
      send_events(100, false);
      scribble(atol(argv[3]));
      syscall(SYS_exit_group, 0); /* the agent could wait on what was overwritten */
   }
   send_events(atol(argv[3]), true);
   HT_STORE(shared->failed_fork, 0);
   for (int i = 0; i < HT_REPLY_BOXES; i++)
      HT_STORE(shared->boxes[i].state, HT_BOX_FREE);
   CHECK(is_heard());
   /* Both collectors go on from whatever state that left. */
   if (fork() != 0)
      wait(NULL);
   in_thread(work, NULL);
   return 0;
}
