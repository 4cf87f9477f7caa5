/* A library to preload, whose malloc is a shell around the next one, as a debugging aid's is.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>

static volatile long n_calls;

#define NEXT(name) ((__typeof__(name)*)dlsym(RTLD_NEXT, #name))

void* malloc(size_t size)
{
   static void* (*next)(size_t);
   if (!next)
      next = NEXT(malloc);
   void* block = next(size);
   n_calls++;
   return block;
}

void free(void* block)
{
   static void (*next)(void*);
   if (!next)
      next = NEXT(free);
   next(block);
   n_calls++;
}
