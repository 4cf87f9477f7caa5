/* A library for python_scenes.py to call through ctypes.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "heapthr.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

typedef void Callback(void);

void* volatile kept;

void start_collecting(void)
{
   HEAPTHR_START;
}

void grab(size_t size)
{
   kept = malloc(size);
}

void map(size_t size)
{
   kept = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void call_back(Callback* callback)
{
   callback();
}

static void* foreign_thread(void* callback)
{
   ((Callback*)callback)();
   ((Callback*)callback)();
   return NULL;
}

void call_back_twice_in_thread(Callback* callback)
{
   pthread_t thread;
   pthread_create(&thread, NULL, foreign_thread, callback);
   pthread_join(thread, NULL);
}
