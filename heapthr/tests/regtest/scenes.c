/* The program of the .vgtest cases. Its argument names a scene; in each, the threads that a case
 * looks at allocate nothing but what is written here.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCKS = 1000, BLOCK_BYTES = 100 };
static void* blocks[BLOCKS];

static void* spike(void* bytes)
{
   free(malloc((size_t)bytes));
   return NULL;
}

static void* produce(void* unused)
{
   for (int i = 0; i < BLOCKS; i++)
      blocks[i] = malloc(BLOCK_BYTES);
   return unused;
}

static void* consume(void* unused)
{
   for (int i = 0; i < BLOCKS; i++)
      free(blocks[i]);
   return unused;
}

static void* grow_first(void* unused)
{
   blocks[0] = realloc(blocks[0], 5000);
   return unused;
}

static void in_thread(void* (*job)(void*), size_t argument)
{
   pthread_t thread;
   if (pthread_create(&thread, NULL, job, (void*)argument) != 0 || pthread_join(thread, NULL) != 0)
      abort();
}

int main(int argc, char** argv)
{
   const char* scene = argc > 1 ? argv[1] : "";
   if (strcmp(scene, "peaks") == 0) {
      in_thread(spike, 10000000);
      in_thread(spike, 6000000);
   } else if (strcmp(scene, "handoff") == 0) {
      in_thread(produce, 0);
      in_thread(consume, 0);
   } else if (strcmp(scene, "realloc") == 0) {
      in_thread(produce, 0);
      in_thread(grow_first, 0);
   } else if (strcmp(scene, "double-free") == 0) {
      in_thread(produce, 0);
      in_thread(consume, 0);
      free(blocks[0]);
   } else {
      return 2;
   }
   return 0;
}
