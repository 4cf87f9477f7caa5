/* Pointers where a search could miss them, and where it could find stale ones.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario.h"

#include <sys/mman.h>
#include <sys/wait.h>

ALLOCATOR(take)

static void* volatile kept[64];

__attribute__((noinline)) static void put(void* volatile* place)
{
   *place = take(1000);
}

/* The child's page tables lack the shared pages. One mapping is small, and one large. */
static void shared_with_a_child(void)
{
   for (size_t size = 4096; size <= 16 << 20; size *= 4096) {
      void** words = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
      CHECK(words != MAP_FAILED);
      put(&words[size / sizeof *words - 1]);
   }
   if (fork() > 0)
      wait(NULL);
}

/* Each array loses the pointer in its last word: 3 sizes, each cut in 2 ways. */
static void cut_off_and_regrown(void)
{
   int n_kept = 0;
   for (size_t count = 16; count <= 160000; count *= 100)
      for (int in_place = 0; in_place < 2; in_place++) {
         const size_t left = in_place ? count - 1 : 1;
         void** array = calloc(count, sizeof *array);
         put(&array[left]);
         array = realloc(array, left * sizeof *array);
         kept[n_kept++] = realloc(array, count * sizeof *array);
      }
}

/* A list of three that is lost, and a block that only an inner pointer keeps. */
static void each_class(void)
{
   for (int i = 0; i < 3; i++) {
      void** node = take(100);
      *node = kept[0];
      kept[0] = node;
   }
   kept[0] = (char*)take(77) + 40;
}

static char* guarded(void)
{
   char* block = take(20000);
   memset(block, 1, 20000);
   CHECK(mprotect(block + 11200 + -(size_t)(block + 11200) % 4096, 4096, PROT_READ) == 0);
   return block;
}

/* glibc hands these bytes out again, or cuts them off, without touching their middle. */
static void given_up_with_a_guard_page(void)
{
   free(guarded());
   kept[0] = take(20000);
   kept[1] = realloc(guarded(), 11000);
}

static void nothing(void)
{
}

int main(int argc, char** argv)
{
   SCENARIO(shared_with_a_child);
   SCENARIO(cut_off_and_regrown);
   SCENARIO(each_class);
   SCENARIO(given_up_with_a_guard_page);
   SCENARIO(nothing);
   return 2;
}
