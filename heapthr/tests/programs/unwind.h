/* For the programs that test unwinding. Each stack ends in `take`, and is reached ROUNDS times or a
 * multiple of that, so that it is first walked and later remembered.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include <stdlib.h>

enum { ROUNDS = 200 };

#ifdef __clang__
#define FRAME __attribute__((noinline)) static
#else
#define FRAME __attribute__((noipa)) static
#endif

/* Makes the compiler keep an object, without a write to it. */
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static char* volatile frame_of_take;

FRAME void take(void)
{
   char here;
   KEEP(&here);
   __asm__ volatile("" : "=r"(frame_of_take) : "0"(&here));
   free(malloc(8));
}
