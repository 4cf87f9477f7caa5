/* What a search from another process could get wrong. main loses 1,000 bytes. A scenario
 * loses nothing more unless it says so.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario.h"

#include <semaphore.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "heapthr.h"

ALLOCATOR(take)
ALLOCATOR(lose)

void* volatile kept[4096];
static sem_t ready;

/* All that keeps the 100 blocks is an array that is nearly always inside realloc. */
static void* resize_for_ever(void* unused)
{
   void** array = calloc(100, sizeof *array);
   for (int i = 0; i < 100; i++)
      array[i] = take(10);
   sem_post(&ready);
   for (size_t i = 0; array; i++)
      array = realloc(array, 800 + i % 7 * 60000);
   return unused;
}

static void* replace_for_ever(void* unused)
{
   void* list = NULL;
   sem_post(&ready);
   for (;;) {
      for (int i = 0; i < 1000; i++) {
         void** node = take(40);
         *node = list;
         list = node;
      }
      for (void* next; list; list = next) {
         next = *(void**)list;
         free(list);
      }
   }
   return unused;
}

static void* free_argument(void* argument)
{
   free(argument);
   return NULL;
}

/* Each block is for a while only the argument of a thread that has not yet run. */
static void* hand_over_for_ever(void* unused)
{
   sem_post(&ready);
   for (;;)
      in_thread(free_argument, take(20));
   return unused;
}

static void* search_often(void* unused)
{
   for (int i = 0; i < 10; i++)
      HEAPTHR_LEAK_CHECK_NAMED("busy");
   return unused;
}

/* Twenty searches, from two threads at once. */
static void busy(void)
{
   void* (*const jobs[])(void*) = {resize_for_ever, replace_for_ever, hand_over_for_ever};
   for (int i = 0; i < 6; i++) {
      start(jobs[i % 3], NULL);
      sem_wait(&ready);
   }
   const pthread_t other = start(search_often, NULL);
   search_often(NULL);
   finish(other);
}

/* Loses 4,096 blocks of 24 bytes. Each was pointed to by a block that is now free, ends in the
 * header of that one, and has an address that the allocator's lists have held. */
static void* lose_among_free_chunks(void* unused)
{
   for (int i = 0; i < 4096; i++)
      kept[i] = take(24);
   for (int i = 0; i < 4096; i++)
      free(kept[i]);
   for (int i = 0; i < 4096; i++) {
      void* block = lose(24);
      void** holder = kept[i] = take(24 + i % 100 * 16);
      holder[2] = block;
   }
   for (int i = 0; i < 4096; i++) {
      free(kept[i]);
      kept[i] = NULL;
   }
   return unused;
}

static void free_chunks(void)
{
   lose_among_free_chunks(NULL);
   in_thread(lose_among_free_chunks, NULL);
}

static void in_own_break(void)
{
   kept[0] = take(1);
   void** page = sbrk(4096);
   page[8] = take(100);
   for (int i = 1; i < 100; i++)
      kept[i] = calloc(10000, 1);
}

static void* hold_on_stack(void* unused)
{
   void* volatile local = take(10);
   sem_post(&ready);
   while (local)
      pause();
   return unused;
}

/* The child searches while it still has the stack of a thread that it has lost. */
static void forked(void)
{
   start(hold_on_stack, NULL);
   sem_wait(&ready);
   if (fork() == 0)
      _exit(0);
   wait(NULL);
}

static void traced(void)
{
   CHECK(ptrace(PTRACE_TRACEME, 0, 0, 0) == 0);
   HEAPTHR_LEAK_CHECK;
}

static void not_dumpable(void)
{
   CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
   HEAPTHR_LEAK_CHECK;
}

static int tracer(void)
{
   char text[2048] = "";
   FILE* status = fopen("/proc/self/status", "r");
   CHECK(status && fread(text, 1, sizeof text - 1, status) > 0);
   fclose(status);
   return atoi(strstr(text, "TracerPid:") + strlen("TracerPid:"));
}

/* A search of these takes long enough to be seen from outside. */
static void large(void)
{
   for (int i = 0; i < 2000000; i++) {
      void** node = take(8);
      *node = kept[0];
      kept[0] = node;
   }
   puts("ready");
   fflush(stdout);
   HEAPTHR_LEAK_CHECK;
   CHECK(tracer() == 0);
   puts("done");
}

int main(int argc, char** argv)
{
   sem_init(&ready, 0, 0);
   kept[0] = lose(1000);
   kept[0] = NULL;
   SCENARIO(busy);
   SCENARIO(free_chunks);
   SCENARIO(in_own_break);
   SCENARIO(forked);
   SCENARIO(traced);
   SCENARIO(not_dumpable);
   SCENARIO(large);
   if (strcmp(argv[1], "_exit") == 0)
      _exit(3);
   if (strcmp(argv[1], "quick_exit") == 0)
      quick_exit(3);
   if (strcmp(argv[1], "raw") == 0)
      syscall(SYS_exit_group, 3);
   if (strcmp(argv[1], "signal") == 0)
      raise(SIGTERM);
   HEAPTHR_LEAK_CHECK;
   return 0;
}
