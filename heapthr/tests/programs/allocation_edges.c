/* Prints what the allocator does with odd arguments, in a form that doesn't depend on addresses.
 * glibc's own output is the right answer.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario.h"

#include <errno.h>
#include <malloc.h>
#include <stdint.h>

static void show(const char* call, void* block, size_t alignment)
{
   int error = errno;
   if (block)
      printf("%s: a block, %s\n", call, (uintptr_t)block % alignment ? "misaligned" : "aligned");
   else
      printf("%s: NULL, errno %d\n", call, error);
   free(block);
}

#define SHOW(call, alignment) (errno = 0, show(#call, call, alignment))

/* Volatile, so that the compiler neither warns nor folds. */
static volatile size_t most = SIZE_MAX, half = SIZE_MAX / 2 + 1, three = 3;

static void show_posix_memalign(size_t alignment, size_t size)
{
   void* block = &block;
   int result = posix_memalign(&block, alignment, size);
   printf("posix_memalign(%zu, %zu): %d, %s\n", alignment, size, result,
          block == &block                ? "untouched"
          : (uintptr_t)block % alignment ? "misaligned"
                                         : "aligned");
   if (result == 0)
      free(block);
}

static void odd_arguments(void)
{
   SHOW(malloc(0), 16);
   SHOW(malloc(most), 16);
   SHOW(malloc(half), 16);
   SHOW(malloc(half - 1), 16);
   SHOW(calloc(0, 0), 16);
   SHOW(calloc(most, 0), 16);
   SHOW(calloc(half, 2), 16);
   SHOW(calloc(most, most), 16);
   SHOW(realloc(NULL, 0), 16);
   SHOW(realloc(NULL, most), 16);
   SHOW(realloc(malloc(10), 0), 16);
   SHOW(reallocarray(NULL, half, 2), 16);
   SHOW(reallocarray(malloc(10), 10, 10), 16);
   SHOW(memalign(0, 10), 16);
   SHOW(memalign(three, 10), 16);
   SHOW(memalign(three * 1000, 10), 4096);
   SHOW(memalign(1 << 26, 10), 1 << 26);
   SHOW(memalign(half, 10), 16);
   SHOW(memalign(half + 1, 10), 16);
   SHOW(memalign(half / 2 + 1, 10), 16);
   SHOW(memalign(64, most), 16);
   SHOW(memalign(64, 0), 64);
   SHOW(aligned_alloc(256, 10), 256);
   SHOW(aligned_alloc(three, 10), 16);
   SHOW(valloc(0), 4096);
   SHOW(valloc(most), 4096);
   SHOW(pvalloc(1), 4096);
   SHOW(pvalloc(most), 4096);
   const size_t alignments[] = {0, 1, 24, 64, 1 << 25, half};
   for (int i = 0; i < 6; i++)
      show_posix_memalign(alignments[i], 10);
   show_posix_memalign(64, 0);
   show_posix_memalign(64, most);

   char* volatile block = strdup("still here");
   SHOW(realloc(block, most), 16);
   errno = EDOM;
   printf("%s, %zu\n", block, malloc_usable_size(NULL));
   free(block);
   free(NULL);
   printf("errno after free: %d\n", errno);
}

/* Each entry keeps a size that no sum of the others gives. */
static void every_entry(void)
{
   void* volatile blocks[9];
   void* aligned;
   blocks[0] = malloc(1);
   blocks[1] = calloc(2, 1);
   blocks[2] = realloc(NULL, 4);
   blocks[3] = memalign(32, 8);
   blocks[4] = aligned_alloc(16, 16);
   blocks[5] = valloc(32);
   blocks[6] = pvalloc(1);
   blocks[7] = malloc(0);
   CHECK(posix_memalign(&aligned, 64, 64) == 0);
   CHECK(malloc_usable_size(blocks[6]) >= 4096);
   blocks[8] = realloc(blocks[0], most);
   CHECK(!blocks[8]);
}

static void out_of_address_space(void)
{
   static void* blocks[4096];
   size_t count = 0;
   while (count < 4096 && (blocks[count] = malloc(1 << 30)))
      count++;
   CHECK(count < 4096 && errno == ENOMEM);
   for (size_t i = 0; i < count; i++)
      free(blocks[i]);
   CHECK(malloc(1 << 30));
   printf("%zu\n", count);
}

int main(int argc, char** argv)
{
   SCENARIO(odd_arguments);
   SCENARIO(every_entry);
   SCENARIO(out_of_address_space);
   return 2;
}
