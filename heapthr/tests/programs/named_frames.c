/* Stacks whose frames are known. Each block's size tells its site, and a comment marks each line
 * that a test looks for.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario.h"

#include <sys/prctl.h>

#define INLINE __attribute__((always_inline)) static inline
#define REAL __attribute__((noinline)) static

static void* volatile kept;

INLINE void innermost(void)
{
   kept = malloc(1001); /* innermost */
}

INLINE void middle(void)
{
   innermost(); /* middle */
}

REAL void outer(void)
{
   middle(); /* outer */
   kept = NULL;
}

__attribute__((section("beside_text"))) REAL void recurse(int depth, size_t size)
{
   if (depth > 1)
      recurse(depth - 1, size);
   else
      kept = malloc(size); /* recurse */
   kept = NULL;
}

ALLOCATOR(shared)

static void* work(void* size)
{
   /* A name that tries to pass for lines of both halves of the file. */
   if ((size_t)size == 60000)
      prctl(PR_SET_NAME, "\n#ht \"\\\xff\033\xc3\xa9\nfn=");
   kept = shared((size_t)size);
   return NULL;
}

int main(void)
{
   outer(); /* main */
   recurse(3, 1002);
   recurse(100, 1003);
   in_thread(work, (void*)50000);
   in_thread(work, (void*)60000);
   return 0;
}
