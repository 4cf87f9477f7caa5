/* Makes the kernel set up a known number of pages. The argument chooses how. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "heapthr.h"

#define SITE __attribute__((noipa))
#define KEPT(pointer)                  \
   ({                                  \
      void* volatile kept = (pointer); \
      kept;                            \
   })
enum { MiB = 1 << 20 };

static void* map(size_t size)
{
   return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static SITE char* table(size_t size)
{
   return KEPT(malloc(size));
}
static SITE char* buffer(size_t size)
{
   return KEPT(malloc(size));
}
static SITE char* untouched(size_t size)
{
   return KEPT(malloc(size));
}
static SITE char* input(size_t size)
{
   return KEPT(malloc(size));
}
static SITE char* cleared(size_t size)
{
   return KEPT(calloc(1, size));
}
static SITE char* node(size_t size)
{
   return KEPT(malloc(size));
}
static SITE char* region(size_t size)
{
   return KEPT(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

static void* fill_table(void* block)
{
   prctl(PR_SET_NAME, "filler");
   return memset(block, 1, 100 * MiB);
}

/* The main thread allocates, and another writes. */
static void fill(void)
{
   pthread_t thread;
   char* block = table(100 * MiB);
   pthread_create(&thread, NULL, fill_table, block);
   pthread_join(thread, NULL);
   HEAPTHR_SNAPSHOT("filled");
   free(block);
   untouched(64 * MiB);
   munmap(memset(region(16 * MiB), 1, 16 * MiB), 16 * MiB);
   if (read(open("/dev/zero", O_RDONLY), input(8 * MiB), 8 * MiB) != 8 * MiB)
      exit(1);
}

/* Two sites take turns at one address, and only one of them writes. */
static void* take_turns(void* unused)
{
   for (int i = 0; i < 1000; i++) {
      free(untouched(40 << 12));
      free(memset(buffer(40 << 12), 1, 40 << 12));
   }
   return unused;
}

static void turns(void)
{
   pthread_t threads[3];
   mallopt(M_MMAP_THRESHOLD, 64 << 10);
   for (int i = 0; i < 3; i++)
      pthread_create(&threads[i], NULL, take_turns, NULL);
   for (int i = 0; i < 3; i++)
      pthread_join(threads[i], NULL);
}

/* malloc and calloc touch these pages before they return. */
static void small(void)
{
   for (int i = 0; i < 1 << 20; i++)
      node(56);
   for (int i = 0; i < 256; i++)
      memset(cleared(64 << 10), 1, 64 << 10);
}

static void churn(void)
{
   for (int i = 0; i < 10; i++)
      free(memset(buffer(40 * MiB), 1, 40 * MiB));
}

/* The child writes to 8 MiB that it inherited, and to 4 MiB of its own. */
static void family(void)
{
   char* block = memset(table(16 * MiB), 1, 16 * MiB);
   if (fork() == 0) {
      memset(block, 2, 8 * MiB);
      memset(buffer(4 * MiB), 1, 4 * MiB);
      exit(0);
   }
   wait(NULL);
   if (fork() == 0)
      _exit(execl("/bin/true", "true", NULL));
   wait(NULL);
}

/* For each line: writes to 8 MiB of an old block, and to a new one of 16 MiB. */
static void on_demand(void)
{
   char line[16], *old = table(64 * MiB);
   for (puts("ready"); !fflush(stdout) && fgets(line, sizeof line, stdin); puts("ok")) {
      old = (char*)memset(old, 1, 8 * MiB) + 8 * MiB;
      memset(buffer(16 * MiB), 1, 16 * MiB);
   }
}

/* After a line: more faults than any buffer holds, with no event. */
static void flood(void)
{
   char line[16], *pages = map(4 * MiB);
   for (puts("ready"); !fflush(stdout) && fgets(line, sizeof line, stdin); puts("ok"))
      for (int i = 0; i < 300; i++)
         madvise(memset(pages, 1, 4 * MiB), 4 * MiB, MADV_DONTNEED);
}

int main(int argc, char** argv)
{
   static const struct {
      const char* name;
      void (*run)(void);
   } modes[] = {{"fill", fill},   {"turns", turns},   {"small", small},        {"churn", churn},
                {"flood", flood}, {"family", family}, {"on-demand", on_demand}};
   prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
   for (size_t i = 0; argc == 2 && i < sizeof modes / sizeof *modes; i++)
      if (strcmp(argv[1], modes[i].name) == 0)
         return modes[i].run(), 0;
   return 2;
}
