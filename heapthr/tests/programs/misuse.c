/* Bugs that must not reach the tool's records.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario.h"

ALLOCATOR(take)
ALLOCATOR(keep)

/* Through a pointer, so that the compiler doesn't see the bugs. */
static void (*volatile release)(void*) = free;

static void invalid_frees(void)
{
   static char global[16];
   char local[16] = "";
   char* block = take(100);
   char* large = keep(5000000);
   release(local);
   release(global);
   release(block + 8);
   release(large + 4096);
   release((void*)8);
   release(block);
   release(block);
   void* (*volatile resize)(void*, size_t) = realloc;
   CHECK(resize(block, 200) == NULL);
}

static void free_from_depth(int depth)
{
   if (depth > 0)
      free_from_depth(depth - 1);
   for (int i = 0; i < 100; i++)
      release((void*)16);
}

static void many_invalid_frees(void)
{
   free_from_depth(49);
}

static void overruns_and_stale_writes(void)
{
   static char* blocks[3000];
   for (size_t i = 0; i < 3000; i++)
      blocks[i] = take(i);
   for (size_t i = 0; i < 3000; i += 2)
      release(blocks[i]);
   for (size_t i = 0; i < 3000; i++)
      memset(blocks[i] - 16, 0xFF, i + 16 + 64);
   for (size_t i = 0; i < 3000; i += 2)
      keep(i);
   for (size_t i = 1; i < 3000; i += 2)
      release(blocks[i]);
}

int main(int argc, char** argv)
{
   SCENARIO(invalid_frees);
   SCENARIO(many_invalid_frees);
   SCENARIO(overruns_and_stale_writes);
   return 2;
}
