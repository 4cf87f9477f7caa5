/* Many allocator calls, and other client requests among them, which must keep their answers.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include <stdio.h>
#include <stdlib.h>

#include "valgrind.h"

static long add(long thread, long a, long b)
{
   return thread * 1000 + a + b;
}

int main(void)
{
   for (int i = 0; i < 100000; i++) {
      free(realloc(calloc(1, 8), 100));
      free(malloc(8));
   }
   VALGRIND_PRINTF("printed by the core\n");
   printf("%d %d %d\n", (int)RUNNING_ON_VALGRIND, (int)VALGRIND_NON_SIMD_CALL2(add, 30, 4),
          (int)VALGRIND_DO_CLIENT_REQUEST_EXPR(77, VG_USERREQ_TOOL_BASE('Z', 'Z'), 0, 0, 0, 0, 0));
   return 0;
}
