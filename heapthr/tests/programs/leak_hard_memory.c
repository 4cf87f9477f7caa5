/* Memory that a search must neither fault on nor page in, and lists too long to recurse over.
 * Prints how many pages of its big untouched ranges are resident after a search. */
#define _GNU_SOURCE
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "heapthr.h"

#define CASE __attribute__((noinline, noclone))
#define BIG ((size_t)1 << 28)
#define READ_WRITE (PROT_READ | PROT_WRITE)

void* volatile kept[4];

static size_t resident_pages(char* start)
{
   static unsigned char pages[BIG / 4096];
   size_t count = 0;
   int status = mincore(start, BIG, pages);
   assert(status == 0);
   for (size_t i = 0; i < BIG / sysconf(_SC_PAGESIZE); i++)
      count += pages[i] & 1;
   return count;
}

/* Only the last page is touched. */
CASE static char* at_the_far_end(char* start)
{
   madvise(start, BIG, MADV_NOHUGEPAGE);
   *(void* volatile*)(start + BIG - sizeof(void*)) = malloc(10);
   return start;
}

CASE static void past_the_end_of_a_file(void)
{
   int file = memfd_create("short", 0), status = ftruncate(file, 100);
   char* start = mmap(NULL, 1 << 20, READ_WRITE, MAP_SHARED, file, 0);
   assert(status == 0 && start != MAP_FAILED);
   *(void* volatile*)start = malloc(20);

   /* It looks like an object with a vtable there, held by its second base class. */
   char** object = malloc(100);
   object[0] = object[5] = start + (1 << 19);
   kept[0] = &object[5];
}

CASE static void unreadable_block(void)
{
   char* block = aligned_alloc(65536, 65536);
   mprotect(block, 65536, PROT_NONE);
   kept[1] = block + sizeof(void*);
}

CASE static void* long_list(void)
{
   void* head = NULL;
   for (int i = 0; i < 300000; i++) {
      void** node = malloc(sizeof(void*));
      *node = head;
      head = node;
   }
   return head;
}

int main(void)
{
   int flags = MAP_ANONYMOUS | MAP_NORESERVE;
   char* ranges[] = {
      at_the_far_end(mmap(NULL, BIG, READ_WRITE, flags | MAP_PRIVATE, -1, 0)),
      at_the_far_end(mmap(NULL, BIG, READ_WRITE, flags | MAP_SHARED, -1, 0)),
      at_the_far_end(aligned_alloc(65536, BIG)),
   };
   mmap(NULL, BIG, PROT_NONE, flags | MAP_PRIVATE, -1, 0);
   past_the_end_of_a_file();
   unreadable_block();
   kept[2] = long_list();
   kept[3] = long_list();
   kept[3] = NULL;
   HEAPTHR_LEAK_CHECK_NAMED("search");
   for (int i = 0; i < 3; i++)
      printf("%zu\n", resident_pages(ranges[i]));
   return 0;
}
