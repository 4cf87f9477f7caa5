/* Each of four OpenMP threads keeps 1000 bytes times its rank, and prints its LWP.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario.h"

#include <omp.h>

ALLOCATOR(keep)

int main(void)
{
#pragma omp parallel num_threads(4)
   {
      size_t size = 1000 * (size_t)(omp_get_thread_num() + 1);
      keep(size);
      printf("%d %zu\n", gettid(), size);
   }
   return 0;
}
