/* `threads N`: thread number n + 1 keeps 1000 * n bytes.
 * `calls N`: in each of N threads, each of 100 functions calls each, which keeps 10 bytes. One more
 * call keeps a megabyte.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario.h"

ALLOCATOR(keep)

static void* work(void* size)
{
   keep((size_t)size);
   return NULL;
}

typedef void Step(int depth, int route);
static Step* steps[100];
static volatile int last;

#define STEP(n)                                                        \
   __attribute__((noinline)) static void step##n(int depth, int route) \
   {                                                                   \
      if (depth == 0)                                                  \
         keep(10);                                                     \
      else                                                             \
         steps[route % 100](depth - 1, route / 100);                   \
      last = 1##n;                                                     \
   }
#define NAME(n) step##n,
/* clang-format off */
#define TEN(M, n) M(n##0) M(n##1) M(n##2) M(n##3) M(n##4) M(n##5) M(n##6) M(n##7) M(n##8) M(n##9)
#define HUNDRED(M) TEN(M, 0) TEN(M, 1) TEN(M, 2) TEN(M, 3) TEN(M, 4) \
                   TEN(M, 5) TEN(M, 6) TEN(M, 7) TEN(M, 8) TEN(M, 9)
HUNDRED(STEP)
static Step* steps[100] = {HUNDRED(NAME)};
/* clang-format on */

__attribute__((noinline)) static void heavy(void)
{
   keep(1000000);
   last = 0;
}

static void* call_all(void* unused)
{
   for (int route = 0; route < 10000; route++)
      steps[route % 100](1, route / 100);
   heavy();
   return unused;
}

int main(int argc, char** argv)
{
   CHECK(argc == 3);
   for (size_t n = 1; n <= (size_t)atoi(argv[2]); n++)
      in_thread(strcmp(argv[1], "calls") == 0 ? call_all : work, (void*)(1000 * n));
   return 0;
}
