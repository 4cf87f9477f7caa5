/* Blocks of telltale sizes under labels. With an argument, under that many more labels too. */
#include "heapthr.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static __attribute__((noinline)) void take(size_t size)
{
   void* volatile block = malloc(size);
   (void)block;
}

static void* in_thread(void* unused)
{
   take(4000);
   HEAPTHR_LABEL("acme/get");
   take(500);
   return unused;
}

int main(int argc, char** argv)
{
   static const char* const labels[] = {"acme/get", "globex/get", "<b>a;b\n\"ü\xff", NULL, ""};
   char text[32];
   for (int round = 0; round < 2; round++) {
      for (int i = 0; i < 5; i++) {
         HEAPTHR_LABEL(labels[i]);
         take((size_t)10000 << i);
      }
      HEAPTHR_SNAPSHOT(round ? "second" : "first");
   }
   pthread_t thread;
   HEAPTHR_LABEL("starter");
   pthread_create(&thread, NULL, in_thread, NULL);
   pthread_join(thread, NULL);
   for (int i = 0; argc > 1 && i < atoi(argv[1]); i++) {
      snprintf(text, sizeof text, "request %d", i);
      HEAPTHR_LABEL(text);
      take(7);
   }
   return 0;
}
