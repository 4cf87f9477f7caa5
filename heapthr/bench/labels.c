/* Sets labels that were set before, as a server does for each request, and tells what one costs.
 *
 *    labels COUNT BLOCKS      BLOCKS are allocated and freed under each label
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "../client/heapthr.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { N_LABELS = 100 };

static char labels[N_LABELS][32];

static double cpu_ns(long count, long n_blocks, int is_labelled)
{
   struct timespec start, end;
   clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
   for (long i = 0; i < count; i++) {
      if (is_labelled)
         HEAPTHR_LABEL(labels[i * 37 % N_LABELS]);
      for (long j = 0; j < n_blocks; j++) {
         void* volatile block = malloc(64);
         free(block);
      }
   }
   clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
   return (double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec);
}

int main(int argc, char** argv)
{
   if (argc != 3)
      return 2;
   const long count = atol(argv[1]), n_blocks = atol(argv[2]);
   for (int i = 0; i < N_LABELS; i++)
      snprintf(labels[i], sizeof labels[i], "tenant-%d/%s", i, i % 3 ? "get" : "monthly-report");
   const double without = cpu_ns(count, n_blocks, 0);
   printf("a label: %.1f ns\n", (cpu_ns(count, n_blocks, 1) - without) / (double)count);
   return 0;
}
