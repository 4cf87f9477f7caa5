/* Pieces of annotated pools, in blocks of malloc and in a mapping, lost and kept. */
#include <stdlib.h>
#include <sys/mman.h>

#include "valgrind.h"

#define CASE __attribute__((noinline, noclone))
#define PIECE_SIZE 48

static char pool;
static char* volatile chunk;
static size_t used;
void* volatile kept[5];

/* A macro, so that each case is the site of its own pieces. */
#define PIECE(successor)                                \
   ({                                                   \
      void* later = (successor);                        \
      void* volatile* piece = (void**)(chunk + used);   \
      used += PIECE_SIZE;                               \
      VALGRIND_MEMPOOL_ALLOC(&pool, piece, PIECE_SIZE); \
      *piece = later;                                   \
      (char*)piece;                                     \
   })

CASE static void at_the_chunks_start(void)
{
   PIECE(NULL);
}
CASE static void kept_list(void)
{
   kept[0] = PIECE(PIECE(PIECE(NULL)));
}
CASE static void lost_list(void)
{
   PIECE(PIECE(PIECE(NULL)));
}
CASE static void held_by_its_middle(void)
{
   kept[1] = PIECE(NULL) + 5;
}
CASE static void block_behind_a_piece(void)
{
   kept[2] = PIECE(malloc(10));
}

CASE static void block_behind_a_freed_piece(void)
{
   char* piece = PIECE(malloc(20));
   VALGRIND_MEMPOOL_FREE(&pool, piece);
}

CASE static void in_a_mapping(void)
{
   char* start = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
   VALGRIND_MALLOCLIKE_BLOCK(start + 100 * sizeof(void*), 30, 0, 1);
   VALGRIND_MALLOCLIKE_BLOCK(start + 200 * sizeof(void*), 40, 0, 1);
   kept[3] = start + 100 * sizeof(void*);
}

int main(void)
{
   VALGRIND_CREATE_MEMPOOL(&pool, 0, 0);
   chunk = malloc(10000);
   at_the_chunks_start();
   kept_list();
   lost_list();
   held_by_its_middle();
   block_behind_a_piece();
   block_behind_a_freed_piece();
   in_a_mapping();
   return 0;
}
