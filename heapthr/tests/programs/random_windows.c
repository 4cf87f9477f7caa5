/* Three threads take turns at random steps, and print each for the test to replay:
 *
 *    allocate SLOT THREAD FUNCTION SIZE | free SLOT | snapshot NAME
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "heapthr.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { THREADS = 3, SLOTS = 24, STEPS = 400 };

static void* volatile blocks[SLOTS];
static sem_t turns[THREADS], done;

__attribute__((noinline)) static void first(int slot, size_t szB)
{
   blocks[slot] = malloc(szB);
}

__attribute__((noinline)) static void second(int slot, size_t szB)
{
   blocks[slot] = calloc(1, szB);
}

static void step(int thread)
{
   const int slot = rand() % SLOTS, which = rand() % 2;
   const size_t szB = 100 * (size_t)(rand() % 5); /* few sizes, so that heights repeat */
   if (blocks[slot]) {
      free(blocks[slot]);
      blocks[slot] = NULL;
      printf("free %d\n", slot);
   } else {
      (which ? first : second)(slot, szB);
      printf("allocate %d %d %s %zu\n", slot, thread + 2, which ? "first" : "second", szB);
   }
}

static void* work(void* turn)
{
   for (;;) {
      sem_wait(turn);
      step((int)((sem_t*)turn - turns));
      sem_post(&done);
   }
   return NULL;
}

static void snapshot(int number)
{
   char name[16];
   snprintf(name, sizeof name, "s%d", number);
   HEAPTHR_SNAPSHOT(name);
   printf("snapshot %s\n", name);
}

int main(void)
{
   static char buffer[1 << 16];
   setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
   sem_init(&done, 0, 0);
   for (int i = 0; i < THREADS; i++) {
      pthread_t thread;
      sem_init(&turns[i], 0, 0);
      pthread_create(&thread, NULL, work, &turns[i]);
   }
   for (int i = 0; i < STEPS; i++) {
      if (i % 70 == 0)
         snapshot(i);
      if (i % 30 == 0)
         usleep(3000);
      sem_post(&turns[rand() % THREADS]);
      sem_wait(&done);
   }
   snapshot(STEPS);
   return 0;
}
