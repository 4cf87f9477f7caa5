/* Pools that are annotated for Memcheck. Each function that cuts a piece has one use in a scenario,
 * so a test finds its sites by name.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario.h"

#include "heapthr.h"

#include <sys/mman.h>
#include <valgrind.h>

#define CUTTER(name, request)                                                     \
   __attribute__((noinline)) static char* name(char* pool, char* at, size_t size) \
   {                                                                              \
      (void)pool;                                                                 \
      request;                                                                    \
      return at;                                                                  \
   }

CUTTER(cut, VALGRIND_MALLOCLIKE_BLOCK(at, size, 0, 0))
CUTTER(cut_in_thread, VALGRIND_MALLOCLIKE_BLOCK(at, size, 0, 0))
CUTTER(double_up, VALGRIND_RESIZEINPLACE_BLOCK(at, size, 2 * size, 0))
CUTTER(take, VALGRIND_MEMPOOL_ALLOC(pool, at, size))
CUTTER(take_inner, VALGRIND_MEMPOOL_ALLOC(pool, at, size))
CUTTER(trim, VALGRIND_MEMPOOL_TRIM(pool, at, size))
ALLOCATOR(chunk)
ALLOCATOR(later_block)

__attribute__((noinline)) static void change(char* pool, void* from, char* to, size_t size)
{
   VALGRIND_MEMPOOL_CHANGE(pool, from, to, size);
}

__attribute__((noinline)) static char* regrow(char* block, size_t size)
{
   char* volatile result = realloc(block, size);
   return result;
}

static char first[1], second[1], third[1];

static void* cutting_thread(void* block)
{
   for (int i = 1; i <= 3; i++)
      cut_in_thread(NULL, (char*)block + i * 1000, 500);
   VALGRIND_FREELIKE_BLOCK((char*)block + 3000, 0);
   return NULL;
}

static void malloclike(void)
{
   static char array[1000];
   char* block = chunk(10000);
   cut(NULL, block, 100);
   in_thread(cutting_thread, block);
   VALGRIND_FREELIKE_BLOCK(block + 1000, 0);
   double_up(NULL, cut(NULL, block + 5000, 300), 300);
   cut(NULL, array, 70);
   cut(NULL, NULL, 5);
   /* A bump allocator gives an empty piece the address of the next. */
   cut(NULL, cut(NULL, block + 7000, 0), 8);
   HEAPTHR_SNAPSHOT("cut");
   later_block(50000);
   VALGRIND_FREELIKE_BLOCK(block, 0);
   VALGRIND_FREELIKE_BLOCK(block + 2000, 0);
}

static void mempool(void)
{
   char* block = chunk(10000);
   CHECK(!VALGRIND_MEMPOOL_EXISTS(first));
   VALGRIND_CREATE_MEMPOOL(first, 0, 0);
   for (int i = 0; i < 10; i++)
      take(first, block + i * 100, 100);
   VALGRIND_MEMPOOL_FREE(first, block + 500);
   VALGRIND_MOVE_MEMPOOL(first, second);
   CHECK(!VALGRIND_MEMPOOL_EXISTS(first) && VALGRIND_MEMPOOL_EXISTS(second));
   HEAPTHR_SNAPSHOT("filled");
   trim(second, block + 150, 670);
   HEAPTHR_SNAPSHOT("trimmed");
   change(second, block + 200, block + 5000, 250);
   HEAPTHR_SNAPSHOT("changed");
   VALGRIND_DESTROY_MEMPOOL(second);
   CHECK(!VALGRIND_MEMPOOL_EXISTS(second));
}

/* A chunk, a piece of each of three pools, and pieces inside those, several at one address. */
static void nested(void)
{
   char* block = chunk(10000);
   VALGRIND_CREATE_MEMPOOL_EXT(first, 0, 0, VALGRIND_MEMPOOL_METAPOOL | VALGRIND_MEMPOOL_AUTO_FREE);
   VALGRIND_CREATE_MEMPOOL_EXT(second, 0, 0, VALGRIND_MEMPOOL_METAPOOL);
   VALGRIND_CREATE_MEMPOOL(third, 0, 0);
   take(first, block, 1000);
   cut(NULL, block, 10);
   cut(NULL, block + 100, 20);
   take(second, block + 2000, 3000);
   cut(NULL, block + 2000, 400);
   take_inner(third, block + 3000, 500);
   HEAPTHR_SNAPSHOT("nested");
   VALGRIND_MEMPOOL_FREE(first, block);
   VALGRIND_MEMPOOL_FREE(second, block + 2000);
}

/* As PostgreSQL does, it tells of each change after the fact. */
static void memory_goes_first(void)
{
   VALGRIND_CREATE_MEMPOOL(first, 0, 0);
   char* block = chunk(1000);
   volatile size_t piece = (size_t)take(first, block + 16, 900);
   block = regrow(block, 4000000);
   change(first, (void*)piece, block + 16, 3000000);
   HEAPTHR_SNAPSHOT("moved");
   char* same = regrow(block, 3990000);
   CHECK(same == block);
   HEAPTHR_SNAPSHOT("shrunk");
   piece = (size_t)(same + 16);
   free(same);
   HEAPTHR_SNAPSHOT("freed");
   VALGRIND_MEMPOOL_FREE(first, piece);

   char* pages = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
   take_inner(first, pages, 100);
   munmap(pages, 4096);
   HEAPTHR_SNAPSHOT("unmapped");
   VALGRIND_DESTROY_MEMPOOL(first);
}

static void stopped(void)
{
   char* block = chunk(1000);
   HEAPTHR_STOP;
   cut(NULL, block, 100);
   cut(NULL, block + 500, 100);
   HEAPTHR_START;
   VALGRIND_FREELIKE_BLOCK(block, 0);
}

static void typed(void)
{
   char* block = chunk(1000);
   HEAPTHR_SET_TYPE(cut(NULL, block + 100, 300), "Piece");
   HEAPTHR_SET_TYPE(block, "Chunk");
   HEAPTHR_SNAPSHOT("typed");
   VALGRIND_FREELIKE_BLOCK(block + 100, 0);
}

/* Twelve wrong requests, each from a stack of its own. */
static void wrong(void)
{
   char* block = chunk(1000);
   VALGRIND_FREELIKE_BLOCK(block, 0);
   VALGRIND_MEMPOOL_ALLOC(first, block, 10);
   VALGRIND_DESTROY_MEMPOOL(first);
   VALGRIND_CREATE_MEMPOOL_EXT(first, 0, 0, VALGRIND_MEMPOOL_AUTO_FREE);
   VALGRIND_CREATE_MEMPOOL(first, 0, 0);
   VALGRIND_MEMPOOL_FREE(first, block);
   cut(NULL, (char*)4096, 100);
   cut(NULL, block + 900, (size_t)-1);
   cut(NULL, block, 100);
   cut(NULL, block, 100);
   cut(NULL, block + 50, 100);
   VALGRIND_RESIZEINPLACE_BLOCK(block + 50, 99, 200, 0);
   VALGRIND_RESIZEINPLACE_BLOCK(block + 50, 100, 0, 0);
}

__attribute__((noinline)) static void wrong_at_depth(volatile int depth)
{
   VALGRIND_FREELIKE_BLOCK(first, 0);
   if (depth > 1)
      wrong_at_depth(depth - 1);
   depth = 0;
}

static void often_wrong(void)
{
   for (int i = 0; i < 100; i++)
      wrong_at_depth(30);
}

static void many_pieces(void)
{
   enum { COUNT = 300000, STEP = 7919 };
   char* block = chunk(COUNT * 16);
   VALGRIND_CREATE_MEMPOOL(first, 0, 0);
   for (size_t i = 0; i < COUNT; i++)
      take(first, block + i * 16, 10);
   for (size_t i = 0; i < COUNT / 2; i++)
      VALGRIND_MEMPOOL_FREE(first, block + (unsigned long long)i * STEP % COUNT * 16);
}

int main(int argc, char** argv)
{
   SCENARIO(malloclike);
   SCENARIO(mempool);
   SCENARIO(nested);
   SCENARIO(memory_goes_first);
   SCENARIO(stopped);
   SCENARIO(typed);
   SCENARIO(wrong);
   SCENARIO(often_wrong);
   SCENARIO(many_pieces);
   return 2;
}
