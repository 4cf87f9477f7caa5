/* Memory from mmap and brk. Each function that maps has one use, so a test finds its sites by name.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario.h"

#include "heapthr.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <valgrind.h>

#define MIB ((size_t)1 << 20)
#define PAGE ((size_t)4096)
#define OPEN (PROT_READ | PROT_WRITE)
#define PRIVATE (MAP_PRIVATE | MAP_ANONYMOUS)

#define MAPPER(name, call)                                            \
   __attribute__((noinline)) static char* name(char* at, size_t size) \
   {                                                                  \
      char* volatile result = call;                                   \
      CHECK(result != MAP_FAILED);                                    \
      (void)at;                                                       \
      return result;                                                  \
   }

MAPPER(map_plain, mmap(at, size, OPEN, PRIVATE, -1, 0))
MAPPER(map_in_thread, mmap(at, size, OPEN, MAP_SHARED | MAP_ANONYMOUS, -1, 0))
MAPPER(map_to_punch, mmap(at, size, OPEN, PRIVATE, -1, 0))
MAPPER(map_beneath, mmap(at, size, OPEN, PRIVATE, -1, 0))
MAPPER(map_over, mmap(at, size, OPEN, PRIVATE | MAP_FIXED, -1, 0))
MAPPER(map_to_remap, mmap(at, size, OPEN, PRIVATE, -1, 0))
MAPPER(remap, mremap(at, size / 2, size, MREMAP_MAYMOVE))
MAPPER(reserve, mmap(at, size, PROT_NONE, PRIVATE | MAP_NORESERVE, -1, 0))
MAPPER(open_pages, mprotect(at, size, OPEN) == 0 ? at : MAP_FAILED)
MAPPER(map_file, mmap(at, size, PROT_READ, MAP_PRIVATE, open("/proc/self/exe", O_RDONLY), 0))
MAPPER(map_dev_zero, mmap(at, size, OPEN, MAP_PRIVATE, open("/dev/zero", O_RDWR), 0))
MAPPER(map_memfd, mmap(at, size, OPEN, MAP_SHARED, memfd_create("pool", 0), 0))
MAPPER(map_stack, mmap(at, size, OPEN, PRIVATE | MAP_STACK, -1, 0))
MAPPER(raise_break, sbrk((intptr_t)size))
ALLOCATOR(large_block)
ALLOCATOR(small_block)

/* The dynamic linker maps a library's zeros as anonymous memory, and the loader a program's. */
char zeros[20 * MIB];

static void* mapping_thread(void* reserved)
{
   open_pages(reserved, 3 * MIB);
   return map_in_thread(NULL, 2 * MIB);
}

static void* idle(void* argument)
{
   return argument;
}

static void every_call(void)
{
   map_plain(NULL, MIB + 1);

   char* punched = map_to_punch(NULL, 10 * PAGE);
   CHECK(munmap(punched, PAGE) == 0 && munmap(punched + 4 * PAGE, 2 * PAGE) == 0);
   CHECK(munmap(punched + 1, PAGE) == -1);

   map_over(map_beneath(NULL, 10 * PAGE) + 2 * PAGE, 3 * PAGE);
   map_file(NULL, PAGE);
   map_dev_zero(NULL, 5 * PAGE);

   char* reserved = reserve(NULL, 256 * MIB);
   char* theirs = in_thread(mapping_thread, reserved);
   CHECK(mprotect(reserved + MIB, MIB, PROT_NONE) == 0 && mprotect(reserved, MIB, PROT_READ) == 0);
   CHECK(munmap(theirs, MIB / 2) == 0);

   raise_break(NULL, 2 * MIB);
   CHECK(sbrk(-(intptr_t)MIB) != MAP_FAILED);

   /* Last and largest, so that it makes the peak. */
   remap(map_to_remap(NULL, 4 * MIB), 8 * MIB);
}

static void only_stacks(void)
{
   pthread_t threads[4];
   for (int i = 0; i < 4; i++)
      threads[i] = start(idle, NULL);
   for (int i = 0; i < 4; i++)
      finish(threads[i]);

   pthread_attr_t attributes;
   pthread_attr_init(&attributes);
   pthread_attr_setstack(&attributes, map_stack(NULL, 16 * MIB), 16 * MIB);
   CHECK(pthread_create(&threads[0], &attributes, idle, NULL) == 0);
   finish(threads[0]);
   reserve(NULL, 512 * MIB);
   free(small_block(1));
}

static void stack_above_data(void)
{
   pthread_t thread;
   pthread_attr_t attributes;
   pthread_attr_init(&attributes);
   pthread_attr_setstack(&attributes, map_plain(NULL, 200 * MIB) + 199 * MIB, MIB);
   CHECK(pthread_create(&thread, &attributes, idle, NULL) == 0);
   finish(thread);
   map_memfd(NULL, 30 * MIB);
}

static void unmapped_again(void)
{
   CHECK(munmap(map_plain(NULL, 100 * MIB), 100 * MIB) == 0);
}

static void beside_a_larger_heap(void)
{
   map_plain(NULL, 20 * MIB);
   large_block(200 * MIB);
}

static void annotated_pool(void)
{
   char* pool = map_plain(NULL, 100 * MIB);
   for (size_t i = 0; i < 98; i++)
      VALGRIND_MALLOCLIKE_BLOCK(pool + i * MIB, MIB, 0, 0);
   CHECK(munmap(pool, 100 * MIB) == 0);
}

/* Neighbours merge in the core's table, but are 100,000 runs to the tool. */
static void many(void)
{
   enum { COUNT = 100000 };
   char* all = reserve(NULL, COUNT * PAGE);
   for (size_t i = 0; i < COUNT; i++)
      map_over(all + i * PAGE, PAGE);
   CHECK(munmap(all + PAGE, (COUNT - 3) * PAGE) == 0);
}

static void read_pages(const volatile char* start, size_t size)
{
   for (size_t i = 0; i < size; i += PAGE)
      CHECK(start[i] == 0);
}

static void touched_in_part(void)
{
   char *mapped = map_plain(NULL, 1024 * MIB), *block = large_block(64 * MIB);
   madvise(mapped, 1024 * MIB, MADV_NOHUGEPAGE);
   memset(small_block(1000), 1, 1000);
   HEAPTHR_SNAPSHOT("untouched");
   memset(mapped, 1, 9 * MIB);
   memset(mapped + 500 * MIB, 0, MIB);
   read_pages(mapped + 100 * MIB, 20 * MIB);
   memset(block, 1, 4 * MIB);
   HEAPTHR_SNAPSHOT("touched");
   free(block);
   CHECK(madvise(mapped, 2 * MIB, MADV_DONTNEED) == 0);
}

static void shared_with_a_child(void)
{
   char* mapped = map_plain(NULL, 64 * MIB);
   madvise(mapped, 64 * MIB, MADV_NOHUGEPAGE);
   memset(mapped, 1, 3 * MIB);
   read_pages(mapped + 10 * MIB, 5 * MIB);
   if (fork() != 0)
      wait(NULL);
}

int main(int argc, char** argv)
{
   SCENARIO(every_call);
   SCENARIO(only_stacks);
   SCENARIO(stack_above_data);
   SCENARIO(unmapped_again);
   SCENARIO(beside_a_larger_heap);
   SCENARIO(annotated_pool);
   SCENARIO(many);
   SCENARIO(touched_in_part);
   SCENARIO(shared_with_a_child);
   return 2;
}
