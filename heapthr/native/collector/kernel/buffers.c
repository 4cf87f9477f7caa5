/* Records move from a buffer to its queue, which both threads may fill, and the main one empties.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/kernel/buffers.h"

#include "engine/host/port.h"
#include "native/events.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
   ALL_BUFFERS_szB = 8 << 20,
   ALL_QUEUES_szB = 64 << 20,
   LARGEST_USUAL_RECORD_szB = 512,
};

typedef struct {
   char* at;
   size_t szB, room;
} Queue;

typedef struct {
   struct perf_event_mmap_page* head_page; /* the records follow it */
   Queue queue;
} Buffer;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for the tails, and the queues */

static struct Buffers {
   Buffer* at;
   struct pollfd* events;
   size_t n, szB, queued_szB;
   bool were_full;
} buffers;

static bool make_room(Queue* queue, size_t szB)
{
   if (queue->szB + szB <= queue->room)
      return true;
   const size_t room = 2 * (queue->szB + szB);
   char* larger = realloc(queue->at, room);
   if (!larger)
      return false;
   queue->at = larger;
   queue->room = room;
   return true;
}

static void move_to_queue(Buffer* buffer)
{
   const uint64_t head = HT_LOAD(buffer->head_page->data_head), tail = buffer->head_page->data_tail;
   const size_t szB = head - tail, start = tail % buffers.szB;
   buffers.were_full |= szB + LARGEST_USUAL_RECORD_szB > buffers.szB;
   if (szB == 0 || buffers.queued_szB > ALL_QUEUES_szB || !make_room(&buffer->queue, szB))
      return;
   const char* records = (const char*)buffer->head_page + getpagesize();
   const size_t first_szB = HT_MIN(szB, buffers.szB - start);
   memcpy(buffer->queue.at + buffer->queue.szB, records + start, first_szB);
   memcpy(buffer->queue.at + buffer->queue.szB + first_szB, records, szB - first_szB);
   buffer->queue.szB += szB;
   buffers.queued_szB += szB;
   HT_STORE(buffer->head_page->data_tail, head);
}

/* An event whose thread has ended can't be waited for, but other threads still use its buffer. */
static void* relieve(void* unused)
{
   enum { PAUSE_AFTER_HANGUP_MS = 10 };
   for (int pause_ms = -1;;) {
      poll(buffers.events, buffers.n, pause_ms);
      pthread_mutex_lock(&lock);
      for (size_t i = 0; i < buffers.n; i++) {
         move_to_queue(&buffers.at[i]);
         if (buffers.events[i].revents & ~POLLIN) {
            buffers.events[i].fd = -1;
            pause_ms = PAUSE_AFTER_HANGUP_MS;
         }
      }
      pthread_mutex_unlock(&lock);
   }
   return NULL;
}

static void take_lock(void)
{
   pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
   pthread_mutex_unlock(&lock);
}

static int start_thread(void)
{
   static bool guards_forks;
   if (!guards_forks)
      guards_forks = pthread_atfork(take_lock, drop_lock, drop_lock) == 0;
   sigset_t all, before;
   pthread_t thread;
   sigfillset(&all);
   pthread_sigmask(SIG_SETMASK, &all, &before);
   const int error = pthread_create(&thread, NULL, relieve, NULL);
   pthread_sigmask(SIG_SETMASK, &before, NULL);
   return error;
}

static int map_all(size_t szB)
{
   const size_t mapped_szB = (size_t)getpagesize() + szB;
   for (size_t i = 0; i < buffers.n; i++) {
      buffers.at[i].head_page =
         mmap(NULL, mapped_szB, PROT_READ | PROT_WRITE, MAP_SHARED, buffers.events[i].fd, 0);
      if (buffers.at[i].head_page == MAP_FAILED) {
         const int error = errno;
         while (i-- > 0)
            munmap(buffers.at[i].head_page, mapped_szB);
         return error;
      }
   }
   buffers.szB = szB;
   return 0;
}

int ht_buffers_open(const int* events, size_t n)
{
   buffers = (struct Buffers){.at = ht_alloc("ht.kernel", n * sizeof *buffers.at),
                              .events = ht_alloc("ht.kernel", n * sizeof *buffers.events),
                              .n = n};
   for (size_t i = 0; i < n; i++)
      buffers.events[i] = (struct pollfd){events[i], POLLIN, 0};
   size_t szB = 8 * HT_BUFFER_WAKEUP_szB;
   while (2 * szB * n <= ALL_BUFFERS_szB)
      szB *= 2;
   int error;
   while ((error = map_all(szB)) && szB > 2 * HT_BUFFER_WAKEUP_szB)
      szB /= 2;
   error = error ?: start_thread();
   if (error)
      ht_buffers_forget();
   return error;
}

void ht_buffers_forget(void)
{
   for (size_t i = 0; i < buffers.n; i++)
      free(buffers.at[i].queue.at);
   ht_free(buffers.at);
   ht_free(buffers.events);
   buffers = (struct Buffers){0};
}

/* The lock isn't held during a visit, which may be slow. */
void ht_buffers_read(void (*visit)(const struct perf_event_header* record))
{
   static Queue taken;
   for (Buffer* buffer = buffers.at; buffer < buffers.at + buffers.n; buffer++) {
      pthread_mutex_lock(&lock);
      move_to_queue(buffer);
      const Queue spare = {taken.at, 0, taken.room};
      taken = buffer->queue;
      buffer->queue = spare;
      buffers.queued_szB -= taken.szB;
      pthread_mutex_unlock(&lock);
      for (size_t done = 0; done < taken.szB;) {
         const struct perf_event_header* record = (const void*)(taken.at + done);
         visit(record);
         done += record->size;
      }
   }
}

bool ht_buffers_were_full(void)
{
   return __atomic_load_n(&buffers.were_full, __ATOMIC_RELAXED);
}
