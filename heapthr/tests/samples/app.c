/* The program behind version1.profile. It does a little of all that a profile can hold, in amounts
 * that test_samples.py works out from this text. Lines are part of those figures: don't move any.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "heapthr.h"

#define MESSAGES 10
#define MIB (1 << 20)

struct Entry {
   struct Entry* next;
   char text[56];
};

static struct Entry* cache;
static void* messages[MESSAGES];
static void* image;
static void* inside;

static void* produce(void* unused)
{
   HEAPTHR_THREAD_NAME("producer of messages");
   for (int i = 0; i < MESSAGES; i++) {
      messages[i] = malloc(1000);
      HEAPTHR_SET_TYPE(messages[i], "Message");
   }
   return unused;
}

static void* consume(void* unused)
{
   HEAPTHR_THREAD_NAME("consumer");
   for (int i = 0; i < MESSAGES; i++)
      free(messages[i]);
   for (int i = 0; i < 5; i++)
      free(malloc(300));
   return unused;
}

static void run(void* (*job)(void*))
{
   pthread_t thread;
   pthread_create(&thread, NULL, job, NULL);
   pthread_join(thread, NULL);
}

static void remember(int entries)
{
   while (entries--) {
      struct Entry* entry = malloc(sizeof(struct Entry));
      entry->next = cache;
      cache = entry;
   }
}

static void lose(void)
{
   void** outer = malloc(100);
   *outer = malloc(20);
}

static void point_inside(void)
{
   inside = (char*)calloc(1, 500) + 100;
}

static void load_image(void)
{
   image = memset(malloc(2 * MIB), 1, 2 * MIB);
}

static void map_table(void)
{
   memset(mmap(NULL, 4 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, MIB);
}

static void interpret(void)
{
   HEAPTHR_PUSH_FRAME("handle", "script.lua", 7);
   free(malloc(77));
   HEAPTHR_POP_FRAME;
}

int main(void)
{
   remember(3);
   lose();
   HEAPTHR_LEAK_CHECK_NAMED("first");
   load_image();
   run(produce);
   HEAPTHR_SNAPSHOT("produced");
   run(consume);
   for (int i = 0; i < 4; i++) {
      nanosleep(&(struct timespec){.tv_nsec = 100000000}, NULL);
      remember(1);
   }
   lose();
   lose();
   point_inside();
   map_table();
   interpret();
   HEAPTHR_LEAK_CHECK_NAMED("second");
   return 0;
}
