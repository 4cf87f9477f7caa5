/* Eight workers take turns. Each builds 20 MB of small blocks, and keeps one in a hundred. The
 * program holds little, but glibc gives each thread an arena, and can't hand any of them back.
 *
 *    gcc -g -O1 -pthread arenas.c -o arenas
 *    valgrind --tool=heapthr ./arenas
 *    valgrind --tool=heapthr --pages-as-heap=yes ./arenas
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include <pthread.h>
#include <stdlib.h>

enum { WORKERS = 8, ROWS = 20000, ROW_BYTES = 1000, KEPT_ONE_IN = 100 };

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_done;
static void* volatile rows[ROWS];

static void* work(void* unused)
{
   pthread_mutex_lock(&turn);
   for (int i = 0; i < ROWS; i++)
      rows[i] = malloc(ROW_BYTES);
   for (int i = 0; i < ROWS; i++)
      if ((i + 1) % KEPT_ONE_IN != 0)
         free(rows[i]);
   pthread_mutex_unlock(&turn);
   /* A thread that ended would leave its arena to the next. */
   pthread_barrier_wait(&all_done);
   return unused;
}

int main(void)
{
   pthread_t workers[WORKERS];
   pthread_barrier_init(&all_done, NULL, WORKERS);
   for (int i = 0; i < WORKERS; i++)
      pthread_create(&workers[i], NULL, work, NULL);
   for (int i = 0; i < WORKERS; i++)
      pthread_join(workers[i], NULL);
   return 0;
}
