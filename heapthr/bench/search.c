/* Keeps a list of COUNT blocks of 32 bytes, and tells how long a leak search takes. A `shuffled`
 * list jumps all over the heap. With `threads`, so many idle threads stand in for the blocks.
 *
 *    search COUNT ordered|shuffled|threads
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "../client/heapthr.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

void* volatile list;

static double now_s(void)
{
   struct timespec time;
   clock_gettime(CLOCK_MONOTONIC, &time);
   return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void make_list(long count, int shuffles)
{
   void*** nodes = calloc((size_t)count, sizeof *nodes);
   for (long i = 0; i < count; i++) {
      const long other = shuffles ? random() % (i + 1) : i;
      nodes[i] = nodes[other];
      nodes[other] = calloc(1, 32);
   }
   for (long i = 0; i < count; i++) {
      *nodes[i] = list;
      list = nodes[i];
   }
   free(nodes);
}

static void* idle(void* unused)
{
   pause();
   return unused;
}

int main(int argc, char** argv)
{
   if (argc != 3)
      return 2;
   const long count = atol(argv[1]);
   pthread_t thread;
   if (strcmp(argv[2], "threads") != 0)
      make_list(count, strcmp(argv[2], "shuffled") == 0);
   else
      for (long i = 0; i < count; i++)
         if (pthread_create(&thread, NULL, idle, NULL) != 0)
            return 1;
   HEAPTHR_SNAPSHOT("settled"); /* the collector may be behind */
   const double start = now_s();
   HEAPTHR_LEAK_CHECK;
   printf("a search: %.3f s\n", now_s() - start);
}
