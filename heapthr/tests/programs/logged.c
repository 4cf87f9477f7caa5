/* Allocations for --log-allocs: by threads, by children, and after an exec.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario.h"

#include <signal.h>
#include <sys/wait.h>

ALLOCATOR(before_fork)
ALLOCATOR(after_fork)
ALLOCATOR(after_exec)
ALLOCATOR(fresh)

enum { SLOTS = 50, CHURNS = 2000 };

static char* program;
static void* slots[SLOTS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void* mix_in_thread(void* argument)
{
   unsigned seed = (unsigned)(size_t)argument;
   for (int i = 0; i < 1000; i++) {
      pthread_mutex_lock(&lock);
      void** slot = &slots[rand_r(&seed) % SLOTS];
      const size_t size = 1 + rand_r(&seed) % 2000;
      if (!*slot) {
         *slot = fresh(size);
      } else if (rand_r(&seed) % 2) {
         *slot = realloc(*slot, size);
      } else {
         free(*slot);
         *slot = NULL;
      }
      pthread_mutex_unlock(&lock);
   }
   return NULL;
}

static void mix(void)
{
   pthread_t threads[3];
   for (size_t i = 0; i < 3; i++)
      threads[i] = start(mix_in_thread, (void*)i);
   for (size_t i = 0; i < 3; i++)
      finish(threads[i]);
}

/* Three processes allocate at once. Then the first becomes another program, in another folder. */
static void family(void)
{
   before_fork(111);
   const int is_first = fork() != 0 && fork() != 0;
   for (int i = 0; i < CHURNS; i++)
      free(after_fork(222));
   if (!is_first)
      return;
   while (wait(NULL) > 0)
      continue;
   CHECK(chdir("/") == 0);
   execl("/", "/", (char*)NULL);
   execl(program, program, "successor", (char*)NULL);
   CHECK(0);
}

static void successor(void)
{
   after_exec(333);
}

/* The reader must have the first line while the program waits for its word. */
static void waits(void)
{
   char word;
   fresh(444);
   CHECK(read(0, &word, 1) == 1);
   mix();
}

static void aborts(void)
{
   fresh(555);
   raise(SIGTERM);
}

int main(int argc, char** argv)
{
   program = argv[0];
   SCENARIO(mix);
   SCENARIO(family);
   SCENARIO(successor);
   SCENARIO(waits);
   SCENARIO(aborts);
   return 2;
}
