/* A producer and a consumer that do the same work for each item, with no bound on the queue between
 * them. How long it grows depends on scheduling alone; the program prints its greatest length.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { ITEMS = 100000, WORK = 1000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t not_empty = PTHREAD_COND_INITIALIZER;
static void* items[ITEMS];
static int produced, consumed, longest;

static void work(void)
{
   for (volatile int i = 0; i < WORK; i++)
      continue;
}

static void* produce(void* unused)
{
   for (int i = 0; i < ITEMS; i++) {
      work();
      items[i] = malloc(100);
      pthread_mutex_lock(&lock);
      if (++produced - consumed > longest)
         longest = produced - consumed;
      pthread_cond_signal(&not_empty);
      pthread_mutex_unlock(&lock);
   }
   return unused;
}

int main(void)
{
   pthread_t producer;
   pthread_create(&producer, NULL, produce, NULL);
   for (int i = 0; i < ITEMS; i++) {
      pthread_mutex_lock(&lock);
      while (consumed == produced)
         pthread_cond_wait(&not_empty, &lock);
      consumed++;
      pthread_mutex_unlock(&lock);
      free(items[i]);
      work();
   }
   pthread_join(producer, NULL);
   printf("longest queue: %d\n", longest);
   return 0;
}
