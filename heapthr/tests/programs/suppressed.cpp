// Leaves blocks of each class, from each allocator. Every size is a power of two of its own, so a
// sum of bytes tells which blocks it holds. An argument picks a single class, or an ending.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <malloc.h>
#include <new>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>
#include "memcheck.h"

#define APART __attribute__((noinline, noipa))

void* volatile sink;
void* volatile kept;
void* volatile inside;

extern "C" APART void every_allocator()
{
   sink = malloc(1 << 4);
   sink = calloc(1, 1 << 5);
   sink = new char[1 << 6];
   sink = operator new(1 << 7);
   sink = new (std::nothrow) char[1 << 8];
   sink = realloc(malloc(1), 1 << 9);
   sink = memalign(64, 1 << 10);
   sink = nullptr;
}

namespace app
{
struct List {
   APART List()
   {
      void* volatile* head = (void**)calloc(1, 1 << 11);
      *head = calloc(1, 1 << 12);
   }
};
} // namespace app

static inline __attribute__((always_inline)) void inlined()
{
   sink = malloc(1 << 13); // LINE
   sink = nullptr;
}

extern "C" APART void recurse(int depth)
{
   if (depth > 0)
      recurse(depth - 1);
   else
      inlined();
   sink = nullptr;
}

extern "C" APART void keep()
{
   kept = calloc(1, 1 << 14);
}

extern "C" APART void point_inside()
{
   inside = (char*)calloc(1, 1 << 15) + 100;
}

extern "C" APART void* in_thread(void*)
{
   static char text[1 << 16];
   memset(text, 'x', sizeof text - 1);
   sink = strdup(text);
   sink = nullptr;
   return nullptr;
}

// Its stack has no main. glibc gives a constructor main's arguments.
extern "C" __attribute__((constructor)) void before_main(int argc)
{
   if (argc == 1)
      sink = malloc(1 << 3);
   sink = nullptr;
}

static APART void wipe_stale_pointers()
{
   volatile char room[1 << 15];
   for (volatile char& byte : room)
      byte = 0;
}

static APART void search_while_hidden(bool quick)
{
   volatile size_t hidden[30];
   for (volatile size_t& word : hidden)
      word = ~(size_t)malloc(1);
   if (quick)
      VALGRIND_DO_QUICK_LEAK_CHECK;
   else
      VALGRIND_DO_LEAK_CHECK;
   for (size_t word : hidden)
      free((void*)~word);
}

int main(int argc, char** argv)
{
   const char* only = argc > 1 ? argv[1] : nullptr;
   auto is = [=](const char* name) { return only && strcmp(only, name) == 0; };
   if (!only || is("reachable"))
      keep();
   if (!only || is("possible"))
      point_inside();
   if (!only || is("definite") || is("_exit") || is("abort"))
      recurse(3);
   if (!only) {
      every_allocator();
      app::List list;
      pthread_t thread;
      pthread_create(&thread, nullptr, in_thread, nullptr);
      pthread_join(thread, nullptr);
   }
   if (is("child")) {
      int status;
      if (fork() == 0)
         recurse(3);
      else if (wait(&status) > 0)
         printf("child %d\n", WEXITSTATUS(status));
   }
   wipe_stale_pointers();
   if (is("mended") || is("quick"))
      search_while_hidden(is("quick"));
   if (is("_exit"))
      _exit(3);
   if (is("abort"))
      abort();
   printf("done\n");
   return 3;
}
