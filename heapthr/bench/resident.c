/* Leaves COUNT small blocks live, with a hole after every tenth, and tells how long a named
 * snapshot takes. Under --resident=yes that is the time to divide the resident set.
 *
 *    resident COUNT
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "../client/heapthr.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now_s(void)
{
   struct timespec time;
   clock_gettime(CLOCK_MONOTONIC, &time);
   return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char** argv)
{
   void** holes = NULL;
   for (long i = 0, count = argc > 1 ? atol(argv[1]) : 0; i < count; i++) {
      char* volatile block = malloc(16 + (size_t)i * 7 % 113);
      *block = 1;
      if (i % 10 == 0) {
         void** hole = malloc(200);
         *hole = holes;
         holes = hole;
      }
   }
   for (void** next; holes; holes = next) {
      next = *holes;
      free(holes);
   }
   HEAPTHR_SNAPSHOT("settled"); /* the collector may be behind */
   const double start = now_s();
   HEAPTHR_SNAPSHOT("timed");
   printf("a measurement: %.3f s\n", now_s() - start);
}
