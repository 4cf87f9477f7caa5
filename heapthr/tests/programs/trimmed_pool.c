/* Takes two pieces and trims one off, round after round, so that the pool keeps growing. If a trim
 * looked at every piece, this would take 45 billion steps.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include <stdlib.h>

#include "valgrind.h"

#define ROUNDS 300000
#define SIZE 32

int main(void)
{
   char* arena = malloc(SIZE * (ROUNDS + 1));
   VALGRIND_CREATE_MEMPOOL(arena, 0, 0);
   for (size_t i = 0; i < ROUNDS; i++) {
      VALGRIND_MEMPOOL_ALLOC(arena, arena + SIZE * i, SIZE);
      VALGRIND_MEMPOOL_ALLOC(arena, arena + SIZE * (i + 1), SIZE);
      VALGRIND_MEMPOOL_TRIM(arena, arena, SIZE * (i + 1));
   }
   /* Ten whole pieces are left, and a half at each end. */
   VALGRIND_MEMPOOL_TRIM(arena, arena + 100 * SIZE + SIZE / 2, 11 * SIZE);
   return 0;
}
