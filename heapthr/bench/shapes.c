/* Loads that each stress one thing, at a size that the caller chooses.
 *
 *    shapes SHAPE COUNT
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static void* take(size_t size)
{
   void* volatile block = malloc(size);
   if (!block)
      abort();
   return block;
}

static pthread_t start(void* (*function)(void*), size_t argument)
{
   pthread_t thread;
   if (pthread_create(&thread, NULL, function, (void*)argument) != 0)
      abort();
   return thread;
}

static pthread_barrier_t all_running;

static void* churn(void* count)
{
   void* slots[64] = {0};
   pthread_barrier_wait(&all_running);
   for (size_t i = 0; i < (size_t)count; i++) {
      free(slots[i % 64]);
      slots[i % 64] = take(16 + i * 7 % 113);
   }
   pthread_barrier_wait(&all_running);
   return NULL;
}

static void share_out(size_t allocations, size_t count)
{
   pthread_t* threads = take(count * sizeof *threads);
   pthread_barrier_init(&all_running, NULL, (unsigned)count);
   for (size_t i = 0; i < count; i++)
      threads[i] = start(churn, allocations / count);
   for (size_t i = 0; i < count; i++)
      pthread_join(threads[i], NULL);
}

/* 40 million allocations, shared out among threads that all run at once. */
static void threads_at_once(size_t count)
{
   share_out(40000000, count);
}

/* What the same threads cost with none. */
static void idle_threads(size_t count)
{
   share_out(0, count);
}

static void* keep_one(void* size)
{
   return take((size_t)size);
}

static void short_threads(size_t count)
{
   while (count-- > 0)
      pthread_join(start(keep_one, 100), NULL);
}

static void untouched_gibibytes(size_t count)
{
   while (count-- > 0)
      take(1 << 30);
}

static void every_second_freed(size_t count)
{
   void** blocks = take(count * sizeof *blocks);
   for (size_t i = 0; i < count; i++)
      blocks[i] = take(256 << 10);
   for (size_t i = 0; i < count; i += 2)
      free(blocks[i]);
}

/* Fills and frees 200 MB in one size after another. */
static void size_after_size(size_t count)
{
   for (size_t size = 48; count-- > 0; size += size / 2) {
      void* list = NULL;
      for (size_t i = 0; i < 200000000 / size; i++) {
         void** block = memset(take(size), 1, size);
         *block = list;
         list = block;
      }
      while (list) {
         void* next = *(void**)list;
         free(list);
         list = next;
      }
   }
}

static double now_ms(void)
{
   struct timespec time;
   clock_gettime(CLOCK_MONOTONIC, &time);
   return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

/* Grows a heap of small blocks, and tells the longest time that a hundred of them took. */
static void longest_pause(size_t count)
{
   double longest = 0, before = now_ms();
   for (size_t done = 0; done < count; done += 100) {
      for (size_t i = 0; i < 100; i++)
         memset(take(16 + i), 1, 16);
      const double after = now_ms();
      longest = after - before > longest ? after - before : longest;
      before = after;
   }
   printf("longest pause: %.1f ms\n", longest);
}

int main(int argc, char** argv)
{
   static const struct {
      const char* name;
      void (*run)(size_t count);
   } shapes[] = {{"threads-at-once", threads_at_once},
                 {"idle-threads", idle_threads},
                 {"short-threads", short_threads},
                 {"untouched-gibibytes", untouched_gibibytes},
                 {"every-second-freed", every_second_freed},
                 {"size-after-size", size_after_size},
                 {"longest-pause", longest_pause}};

   for (size_t i = 0; argc == 3 && i < sizeof shapes / sizeof *shapes; i++) {
      if (strcmp(argv[1], shapes[i].name) == 0) {
         shapes[i].run(strtoul(argv[2], NULL, 10));
         return 0;
      }
   }
   fputs("usage: shapes SHAPE COUNT\n", stderr);
   return 2;
}
