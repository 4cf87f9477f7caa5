/* A thread allocates through three calls, none of them a tail call, that a compiler may inline.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include <pthread.h>
#include <stdlib.h>

static void* volatile kept;
static volatile int calls;

static void inner(void)
{
   kept = malloc(12345);
}

static void middle(void)
{
   inner();
   calls++;
}

static void* outer(void* unused)
{
   middle();
   calls++;
   return unused;
}

int main(void)
{
   pthread_t thread;
   return pthread_create(&thread, NULL, outer, NULL) || pthread_join(thread, NULL);
}
