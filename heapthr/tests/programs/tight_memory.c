/* Programs for which address space is short, or costs memory; and mappings that replace others.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>

#define MIB ((size_t)1 << 20)

ALLOCATOR(take)

static void* volatile kept;

/* A field of /proc/self/status, in bytes. */
static size_t status_of(const char* field)
{
   char line[200];
   size_t kib = 0;
   FILE* file = fopen("/proc/self/status", "r");
   while (fgets(line, sizeof line, file))
      if (strncmp(line, field, strlen(field)) == 0)
         kib = atol(line + strlen(field));
   fclose(file);
   return kib * 1024;
}

static void allow_only(size_t more)
{
   const struct rlimit limit = {status_of("VmSize:") + more, RLIM_INFINITY};
   CHECK(setrlimit(RLIMIT_AS, &limit) == 0);
}

/* Prints how many MiB it got of the 200 that were left. */
static void fill_with(size_t size)
{
   size_t total = 0;
   allow_only(200 * MIB);
   while ((kept = malloc(size)))
      total += size;
   dprintf(1, "%zu\n", total / MIB);
}

static void fill_with_large_blocks(void)
{
   fill_with(96 * 1024);
}

static void fill_with_small_blocks(void)
{
   fill_with(64);
}

/* Prints by how many MiB the peak of the resident set rose for 40 MiB. */
static void locked(void)
{
   const size_t before = status_of("VmRSS:");
   const struct rlimit none = {RLIM_INFINITY, RLIM_INFINITY};
   if ((geteuid() != 0 && setrlimit(RLIMIT_MEMLOCK, &none) != 0) || mlockall(MCL_FUTURE) != 0)
      _exit(77);
   for (int i = 0; i < 2; i++)
      kept = take(20 * MIB);
   printf("%zu\n", (status_of("VmHWM:") - before) / MIB);
}

/* The search must queue all of these blocks at once, which takes more than is left. */
static void no_room_for_a_search(void)
{
   static void* volatile blocks[3000000];
   for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
      blocks[i] = take(1);
   allow_only(16 * MIB);
}

/* 1 MiB of the mapping is left. */
static void shared_memory_over_a_mapping(void)
{
   char* pages = mmap(NULL, 4 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
   const int id = shmget(IPC_PRIVATE, 3 * MIB, 0600);
   const void* attached = shmat(id, pages, SHM_REMAP);
   CHECK(shmctl(id, IPC_RMID, NULL) == 0 && attached == pages && shmdt(pages) == 0);
}

int main(int argc, char** argv)
{
   SCENARIO(fill_with_large_blocks);
   SCENARIO(fill_with_small_blocks);
   SCENARIO(locked);
   SCENARIO(no_room_for_a_search);
   SCENARIO(shared_memory_over_a_mapping);
   return 2;
}
