/* Threads and signal handlers that allocate at the same moment, at full speed. Each scenario prints
 * how many blocks and bytes `take` has allocated.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario.h"

#include <limits.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>

static atomic_ulong n_blocks, n_bytes;

__attribute__((noinline)) static void* take(void* old, size_t size)
{
   void* volatile block = old ? realloc(old, size) : malloc(size);
   CHECK(block);
   n_blocks++;
   n_bytes += size;
   return block;
}

static pthread_t start_small(void* (*function)(void*), void* argument)
{
   pthread_t thread;
   pthread_attr_t attributes;
   pthread_attr_init(&attributes);
   pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
   CHECK(pthread_create(&thread, &attributes, function, argument) == 0);
   return thread;
}

/* At most one block of 2,000 bytes is in each place, and one in each thread's hands. */
enum { PLACES = 8, SWAPPERS = 4 };
static void* _Atomic places[PLACES];

static void* swap(void* seed)
{
   unsigned random = (unsigned)(size_t)seed;
   void* held = NULL;
   for (int i = 0; i < 250000; i++) {
      random = random * 1103515245 + 12345;
      if (random >> 31) {
         free(held);
         held = NULL;
      }
      held = take(held, 1 + (random >> 8) % 2000);
      held = atomic_exchange(&places[(random >> 20) % PLACES], held);
   }
   free(held);
   return NULL;
}

static void swap_blocks(void)
{
   pthread_t threads[SWAPPERS];
   for (size_t i = 0; i < SWAPPERS; i++)
      threads[i] = start(swap, (void*)i);
   for (int i = 0; i < SWAPPERS; i++)
      finish(threads[i]);
   for (int i = 0; i < PLACES; i++)
      free(places[i]);
}

static pthread_barrier_t barrier;

static void* take_and_wait(void* size)
{
   void* block = take(NULL, (size_t)size);
   pthread_barrier_wait(&barrier);
   free(block);
   return NULL;
}

static void many_at_once(void)
{
   static pthread_t threads[2000];
   pthread_barrier_init(&barrier, NULL, 2000);
   for (int i = 0; i < 2000; i++)
      threads[i] = start_small(take_and_wait, (void*)1000);
   for (int i = 0; i < 2000; i++)
      finish(threads[i]);
}

static void many_short_ones(void)
{
   pthread_barrier_init(&barrier, NULL, 1);
   for (int i = 0; i < 100000; i++)
      finish(start_small(take_and_wait, (void*)1000));
}

/* From here on, glibc serves each size from a list of the thread's own, which takes no lock. That
 * lets a handler allocate, and lets a thread stop anywhere. */

static atomic_int n_signals;

static void allocate_in_handler(int signal)
{
   free(take(NULL, 500));
   n_signals += signal == SIGALRM;
}

static void handlers(void)
{
   free(take(NULL, 100));
   free(take(NULL, 500));
   signal(SIGALRM, allocate_in_handler);
   setitimer(ITIMER_REAL, &(struct itimerval){{0, 50}, {0, 50}}, NULL);
   while (n_signals < 2000)
      free(take(NULL, 100));
   signal(SIGALRM, SIG_IGN);
}

static sem_t running, frozen, thawed;
static atomic_bool is_over;

static void freeze(int signal)
{
   sem_post(&frozen);
   while (sem_wait(&thawed) != 0 && signal)
      continue;
}

static void* churn(void* unused)
{
   for (int i = 0; !is_over; i++) {
      free(take(NULL, 100));
      if (i == 10)
         sem_post(&running);
   }
   return unused;
}

/* Of so many threads, some stop between taking a stamp and publishing it. */
static void frozen_threads(void)
{
   enum { COUNT = 100 };
   pthread_t threads[COUNT];
   signal(SIGUSR1, freeze);
   for (int i = 0; i < COUNT; i++) {
      threads[i] = start(churn, NULL);
      sem_wait(&running);
      pthread_kill(threads[i], SIGUSR1);
      sem_wait(&frozen);
   }
   for (int i = 0; i < 400000; i++)
      free(take(NULL, 200));
   is_over = 1;
   for (int i = 0; i < COUNT; i++)
      sem_post(&thawed);
   for (int i = 0; i < COUNT; i++)
      finish(threads[i]);
}

static int run(int argc, char** argv)
{
   SCENARIO(swap_blocks);
   SCENARIO(many_at_once);
   SCENARIO(many_short_ones);
   SCENARIO(handlers);
   SCENARIO(frozen_threads);
   return 2;
}

int main(int argc, char** argv)
{
   const int status = run(argc, argv);
   printf("%lu %lu\n", n_blocks, n_bytes);
   return status;
}
