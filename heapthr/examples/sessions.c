/* Four workers each build a large reply from scratch blocks, and open a session now and then. They
 * free every scratch block, yet the resident set stays where it was. docs/resident.md finds out
 * why.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { WORKERS = 4, PIECES = 9000, PIECES_PER_SESSION = 9, BLOCK_SIZE = 4000 };

static pthread_mutex_t database = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_done;

static __attribute__((noinline)) void* scratch(void)
{
   return memset(malloc(BLOCK_SIZE), 1, BLOCK_SIZE);
}

static __attribute__((noinline)) void* open_session(void)
{
   return memset(malloc(BLOCK_SIZE), 2, BLOCK_SIZE);
}

static void* worker(void* sessions)
{
   void* pieces[PIECES];
   pthread_mutex_lock(&database);
   for (int i = 0; i < PIECES; i++) {
      pieces[i] = scratch();
      if (i % PIECES_PER_SESSION == PIECES_PER_SESSION - 1)
         ((void**)sessions)[i / PIECES_PER_SESSION] = open_session();
   }
   for (int i = 0; i < PIECES; i++)
      free(pieces[i]);
   pthread_mutex_unlock(&database);
   pthread_barrier_wait(&all_done);
   return NULL;
}

int main(void)
{
   static void* sessions[WORKERS][PIECES / PIECES_PER_SESSION];
   pthread_t workers[WORKERS];
   pthread_barrier_init(&all_done, NULL, WORKERS);
   for (int i = 0; i < WORKERS; i++)
      pthread_create(&workers[i], NULL, worker, sessions[i]);
   for (int i = 0; i < WORKERS; i++)
      pthread_join(workers[i], NULL);
}
