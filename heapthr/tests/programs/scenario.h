/* For programs that hold several small scenarios, of which the first argument picks one.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef SCENARIO_H
#define SCENARIO_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition) \
   ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), _exit(99)))

/* Defines a function that allocates, so that a test can find its sites by its name. */
#define ALLOCATOR(name)                                     \
   __attribute__((noinline)) static void* name(size_t size) \
   {                                                        \
      void* volatile block = malloc(size);                  \
      CHECK(block);                                         \
      return block;                                         \
   }

#define SCENARIO(function)                          \
   if (argc > 1 && strcmp(argv[1], #function) == 0) \
   return function(), 0

static inline pthread_t start(void* (*function)(void*), void* argument)
{
   pthread_t thread;
   CHECK(pthread_create(&thread, NULL, function, argument) == 0);
   return thread;
}

static inline void* finish(pthread_t thread)
{
   void* result;
   CHECK(pthread_join(thread, &result) == 0);
   return result;
}

/* Runs a thread to its end. */
static inline void* in_thread(void* (*function)(void*), void* argument)
{
   return finish(start(function, argument));
}

#endif
