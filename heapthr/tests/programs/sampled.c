/* Loads for --sample. The first argument names one; test_sampling.py has the right figures.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#define _GNU_SOURCE
#include "heapthr.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SITE static __attribute__((noinline))

static void* volatile sink;

/*--- Many threads that do the same, each with its own random numbers ---*/

enum { THREADS = 200, QUEUE = 400 };

static pthread_barrier_t all;

SITE void tiny(void)
{
   for (int i = 0; i < 4000; i++)
      sink = malloc(24);
}

SITE void empty(void)
{
   for (int i = 0; i < 2000; i++)
      sink = malloc(0);
}

SITE void mixed(void)
{
   for (int size = 1; size <= 6000; size += 50)
      sink = calloc(1, size);
}

SITE void rare(void)
{
   sink = malloc(3000);
}

SITE void nearly_large(void)
{
   for (int i = 0; i < 10; i++)
      sink = malloc(5700);
}

SITE void large(void)
{
   sink = malloc(8192);
}

/* reallocarray calls realloc, which must not give the block a second chance. */
SITE void resized(void)
{
   void* block = NULL;
   for (int count = 1; count <= 100; count++)
      block = reallocarray(block, count, 100);
   sink = reallocarray(block, SIZE_MAX / 2 - (size_t)!block, 1);
}

SITE void replace(void** queue, int count)
{
   for (int i = 0; i < count; i++) {
      free(queue[i % QUEUE]);
      queue[i % QUEUE] = malloc(500);
   }
}

/* Threads take turns, and each ends its turn with a request that waits for the collector. So no
 * sample is dropped, however busy the machine is. */
static void* work(void* unused)
{
   static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
   void* queue[QUEUE] = {0};
   for (volatile int half = 0; half < 2; half++) {
      pthread_mutex_lock(&turn);
      if (!half)
         tiny(), empty(), mixed(), rare(), nearly_large(), large(), resized();
      replace(queue, half ? QUEUE / 4 : 20 * QUEUE);
      sink = (void*)(uintptr_t)HEAPTHR_THREAD_LIVE_BYTES;
      pthread_mutex_unlock(&turn);
      if (!half && pthread_barrier_wait(&all) == PTHREAD_BARRIER_SERIAL_THREAD)
         HEAPTHR_SNAPSHOT("middle");
      pthread_barrier_wait(&all);
   }
   HEAPTHR_LABEL("late");
   tiny();
   return unused;
}

static void many(void)
{
   pthread_t threads[THREADS];
   pthread_barrier_init(&all, NULL, THREADS);
   for (int i = 0; i < THREADS; i++)
      pthread_create(&threads[i], NULL, work, NULL);
   for (int i = 0; i < THREADS; i++)
      pthread_join(threads[i], NULL);
}

/*--- One leak among stacks whose live bytes are level ---*/

SITE void* level(int depth)
{
   void* volatile block = depth ? level(depth - 1) : malloc(1000);
   return block;
}

SITE void leak(void)
{
   for (int i = 0; i < 20; i++)
      sink = malloc(1000);
}

/* Each stack's blocks are replaced twice in the run, so its sample drifts slowly. */
static void drifting(void)
{
   enum { STACKS = 50, BLOCKS = 500, ROUNDS = 100, STEP = 10 };
   static void* held[STACKS][BLOCKS];
   for (int i = 0; i < BLOCKS + ROUNDS * STEP; i++) {
      for (int stack = 0; stack < STACKS; stack++) {
         free(held[stack][i % BLOCKS]);
         held[stack][i % BLOCKS] = level(stack);
      }
      if (i == BLOCKS)
         HEAPTHR_SNAPSHOT("filled");
      if (i >= BLOCKS && i % STEP == 0) {
         leak();
         usleep(15000);
      }
   }
}

/*--- A fork, a handoff and a type ---*/

enum { MANY = 20000 };
static void* blocks[MANY];

SITE void* keep(void* unused)
{
   for (int i = 0; i < MANY; i++) {
      blocks[i] = malloc(100);
      HEAPTHR_SET_TYPE(blocks[i], "Item");
   }
   return unused;
}

static void give_up(int count)
{
   for (int i = 0; i < count; i++)
      free(blocks[i]);
}

static void handed_over(void)
{
   pthread_t thread;
   pthread_create(&thread, NULL, keep, NULL);
   pthread_join(thread, NULL);
   give_up(MANY);
}

static void forked(void)
{
   keep(NULL);
   if (fork() == 0) {
      give_up(MANY);
      keep(NULL);
      exit(0);
   }
   wait(NULL);
}

/*--- A word of the test's at a time ---*/

SITE void flood(void)
{
   for (int i = 0; i < 200000; i++)
      free(sink = malloc(2000));
}

static void serve(void)
{
   setvbuf(stdout, NULL, _IONBF, 0);
   puts("ready");
   for (char word[100]; scanf("%99s", word) == 1; puts("ok")) {
      if (strcmp(word, "tiny") == 0)
         tiny();
      else if (strcmp(word, "flood") == 0)
         flood();
      else if (dlclose(dlopen(word, RTLD_NOW)) != 0)
         abort();
   }
   puts("done");
}

int main(int argc, char** argv)
{
   static const struct {
      const char* name;
      void (*run)(void);
   } loads[] = {{"many", many},
                {"drifting", drifting},
                {"handed_over", handed_over},
                {"forked", forked},
                {"serve", serve}};
   for (size_t i = 0; argc == 2 && i < sizeof loads / sizeof *loads; i++)
      if (strcmp(argv[1], loads[i].name) == 0)
         loads[i].run();
   return 0;
}
