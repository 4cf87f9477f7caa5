/* The heap at its edges: one case for each run, named on the command line.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/heap/heap.h"
#include "port_libc.h"

#include <string.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

static uintptr_t blocks[400000];

static uintptr_t allocate(size_t szB)
{
   uintptr_t address = ht_heap_allocate(szB, 0, false, 1);
   ht_assert(address);
   return address;
}

static void release(uintptr_t address)
{
   HtBlock freed;
   ht_assert(ht_heap_free(address, &freed));
}

static uintptr_t resize(uintptr_t address, size_t szB)
{
   HtBlock block;
   ht_assert(ht_heap_find(address, &block));
   return ht_heap_resize(&block, szB, 1);
}

static void absurd_requests_fail(void)
{
   uintptr_t small = allocate(10), large = allocate(MIB);
   size_t mapped_szB = ht_port.mapped_szB;
   for (size_t less = 0; less < SIZE_MAX / 2; less = 2 * less + 1) {
      ht_assert(!ht_heap_allocate(SIZE_MAX - less, 0, true, 1));
      ht_assert(!ht_heap_allocate(SIZE_MAX - less, 4096, false, 1));
      ht_assert(!resize(small, SIZE_MAX - less) && !resize(large, SIZE_MAX - less));
   }
   ht_assert(!ht_heap_allocate(1, SIZE_MAX / 2 + 1, false, 1));
   ht_assert(!ht_heap_allocate(SIZE_MAX / 2, SIZE_MAX / 4 + 1, false, 1));
   ht_assert(ht_port.mapped_szB == mapped_szB);
   release(small);
   release(large);
}

static void every_alignment_holds(void)
{
   for (size_t alignment = 1; alignment <= 256 * MIB; alignment *= 2) {
      size_t sizes[] = {0, 1, alignment, alignment + 1, 1500, 70000};
      for (size_t i = 0; i < 2 * HT_COUNT_OF(sizes); i++) {
         blocks[i] = ht_heap_allocate(sizes[i / 2], alignment, false, 1);
         ht_assert(blocks[i] && blocks[i] % alignment == 0);
         if (i % 2) {
            release(blocks[i - 1]);
            release(blocks[i]);
         }
      }
   }
}

static size_t fill(size_t szB)
{
   size_t count = 0;
   while ((blocks[count] = ht_heap_allocate(szB, 0, false, 1)))
      count++;
   return count;
}

static void full_address_space_serves_any_size_once_freed(void)
{
   /* The heap leaves its host 16 MiB, and a little more as it grows. */
   ht_port.mapped_limit_szB = 512 * MIB;
   size_t sizes[] = {2000, 150 * MIB, 100 * KIB, 3 * MIB, 5000};
   for (size_t i = 0; i < HT_COUNT_OF(sizes); i++) {
      size_t count = fill(sizes[i]);
      ht_assert(count * sizes[i] >= 400 * MIB);
      ht_assert(ht_port.mapped_szB + 16 * MIB <= ht_port.mapped_limit_szB);
      ht_heap_check();
      while (count > 0)
         release(blocks[--count]);
   }
}

static void latest_free_is_reused_first(void)
{
   for (size_t i = 0; i < 50000; i++)
      blocks[i] = allocate(40);
   for (size_t i = 0; i < 5000; i++) {
      size_t chosen = i * 7919 % 50000;
      release(blocks[chosen]);
      ht_assert(allocate(33 + i % 16) == blocks[chosen]);
   }
}

static void growth_copies_little(void)
{
   /* Two blocks grow in turn, so that each is in the other's way. */
   uintptr_t pair[] = {allocate(1), allocate(1)};
   uint64_t copied_szB = 0;
   size_t szB = 1;
   for (; szB < 16 * MIB; szB += 100)
      for (size_t i = 0; i < 2; i++) {
         uintptr_t address = resize(pair[i], szB);
         ht_assert(address);
         copied_szB += address == pair[i] ? 0 : szB;
         pair[i] = address;
      }
   ht_assert(copied_szB < 8 * (uint64_t)szB);
}

static void huge_blocks_are_moved_and_cleared_whole(void)
{
   size_t szB = 70 * MIB + 5, step = 99991;
   char* bytes = (char*)allocate(szB);
   for (size_t i = 0; i < szB; i += step)
      bytes[i] = 1 + i % 100;
   bytes = (char*)resize((uintptr_t)bytes, 3 * szB);
   for (size_t i = 0; i < szB; i += step)
      ht_assert(bytes[i] == (char)(1 + i % 100));

   /* After a few rounds, the buffer is no longer fresh. */
   for (int round = 0; round < 8; round++) {
      release((uintptr_t)bytes);
      bytes = (char*)ht_heap_allocate(szB, 0, true, 1);
      for (size_t i = 0; i < szB; i += step)
         ht_assert(bytes[i]++ == 0);
   }
}

static void loop_over_big_buffers_stops_discarding(void)
{
   for (int round = 0; round < 200; round++) {
      uintptr_t first = allocate(40 * MIB), second = allocate(70 * MIB);
      release(first);
      release(second);
   }
   ht_assert(ht_port.discards > 0 && ht_port.discards < 20);
}

static void wild_writes_leave_the_records_whole(void)
{
   for (size_t i = 0; i < 3000; i++)
      blocks[i] = allocate(i * i % 3000);
   uintptr_t whole_mapping = allocate(128 * MIB);
   memset((void*)(whole_mapping - 64), 0xff, 64);
   memset((void*)(whole_mapping + 128 * MIB), 0xff, 4096);
   for (size_t i = 0; i < 3000; i += 2)
      release(blocks[i]);
   for (size_t i = 0; i < 3000; i++)
      memset((void*)(blocks[i] - 64), 0xff, i * i % 3000 + 200);
   for (size_t i = 1; i < 3000; i += 2) {
      HtBlock block;
      ht_assert(ht_heap_find(blocks[i], &block) && block.szB == i * i % 3000);
      ht_assert(*(char*)ht_heap_allocate(block.szB + 1, 0, true, 1) == 0);
   }
}

#define CASE(function)    \
   {                      \
#function, function \
   }

int main(int argc, char** argv)
{
   static const struct {
      const char* name;
      void (*run)(void);
   } cases[] = {
      CASE(absurd_requests_fail),
      CASE(every_alignment_holds),
      CASE(full_address_space_serves_any_size_once_freed),
      CASE(latest_free_is_reused_first),
      CASE(growth_copies_little),
      CASE(huge_blocks_are_moved_and_cleared_whole),
      CASE(loop_over_big_buffers_stops_discarding),
      CASE(wild_writes_leave_the_records_whole),
   };
   ht_heap_init((HtHeapOptions){.alignment = 16});
   for (size_t i = 0; argc == 2 && i < HT_COUNT_OF(cases); i++)
      if (strcmp(argv[1], cases[i].name) == 0) {
         cases[i].run();
         ht_heap_check();
         return 0;
      }
   return 2;
}
