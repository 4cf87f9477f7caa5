/* Scenes for a window's own peak, and for survivors.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "heapthr.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ALLOCATOR(name)                                    \
   __attribute__((noinline)) static void* name(size_t szB) \
   {                                                       \
      void* volatile block = malloc(szB);                  \
      return block;                                        \
   }

ALLOCATOR(held)
ALLOCATOR(greedy)
ALLOCATOR(spike)
ALLOCATOR(helper_spike)
ALLOCATOR(cached)
ALLOCATOR(leaked)

static void* helper(void* unused)
{
   HEAPTHR_THREAD_NAME("helper");
   free(helper_spike(700000));
   return unused;
}

static void* idle(void* unused)
{
   return unused;
}

static void run_thread(void* (*start)(void*))
{
   pthread_t thread;
   pthread_create(&thread, NULL, start, NULL);
   pthread_join(thread, NULL);
}

static void peaks(void)
{
   run_thread(idle); /* so that libc has made what it keeps for threads */
   void* old = held(1000);
   free(greedy(50000000));
   HEAPTHR_SNAPSHOT("a");
   free(old);
   free(spike(9000000)); /* 8,999,000 above a */
   run_thread(helper);
   held(30);
   HEAPTHR_SNAPSHOT("b");
   void* last = spike(20000);
   HEAPTHR_SNAPSHOT("c");
   free(last);
   HEAPTHR_SNAPSHOT("d");
}

/* Long enough for a timed snapshot, which the sleep's end makes due. */
static void pause_for_snapshot(void)
{
   for (int i = 0; i < 3; i++) {
      usleep(20000);
      free(held(0));
   }
}

static void timed(void)
{
   run_thread(idle);
   HEAPTHR_SNAPSHOT("a");
   free(greedy(50000000));
   held(1000);
   pause_for_snapshot();
   free(spike(4000));
   run_thread(helper);
   HEAPTHR_SNAPSHOT("b");
}

static void* cache[100];

static void replace(int first, int count)
{
   for (int i = first; i < first + count; i++) {
      free(cache[i]);
      cache[i] = cached(1000);
   }
}

static void survivors(void)
{
   replace(0, 100);
   void* resized = held(5);
   HEAPTHR_SNAPSHOT("a");
   replace(0, 60);
   replace(0, 10);
   void* typed = leaked(7);
   HEAPTHR_SNAPSHOT("middle");
   replace(50, 30); /* the cache now has 80 blocks from after a, and is no larger */
   leaked(7);
   resized = realloc(resized, 300);
   HEAPTHR_SNAPSHOT("b");
   replace(0, 25);
   HEAPTHR_SNAPSHOT("c");
   replace(70, 30);
   HEAPTHR_SNAPSHOT("d");
   HEAPTHR_SET_TYPE(typed, "Late");
   free(typed);
   free(resized);
}

static void typed_late(void)
{
   void* blocks[3];
   for (volatile int i = 0; i < 3; i++)
      blocks[i] = held(100);
   free(spike(5000));
   HEAPTHR_SNAPSHOT("a");
   HEAPTHR_SET_TYPE(blocks[0], "Late");
   HEAPTHR_SNAPSHOT("b");
   HEAPTHR_SET_TYPE(blocks[1], "Late");
   free(blocks[0]);
}

/* Each of the first thousand phases leaves a thousand blocks, and each later phase frees one block
 * of each: a million late frees, all apart. One more is past the limit. */
static void many_phases(void)
{
   enum { N = 1000 };
   static void* blocks[N][N];
   void* last = held(1);
   for (int phase = 0; phase <= 2 * N; phase++) {
      char name[16];
      snprintf(name, sizeof name, "%d", phase);
      HEAPTHR_SNAPSHOT(name);
      for (int i = 0; i < N && phase < 2 * N; i++)
         if (phase < N)
            blocks[phase][i] = cached(1);
         else
            free(blocks[i][phase - N]);
   }
   free(last);
}

int main(int argc, char** argv)
{
   const char* scene = argc > 1 ? argv[1] : "";
   if (strcmp(scene, "peaks") == 0)
      peaks();
   else if (strcmp(scene, "timed") == 0)
      timed();
   else if (strcmp(scene, "typed_late") == 0)
      typed_late();
   else if (strcmp(scene, "many_phases") == 0)
      many_phases();
   else
      survivors();
   return 0;
}
