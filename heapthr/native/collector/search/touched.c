/* The kernel's page map is read a stretch at a time. A shared mapping can have written pages that
 * the page map lacks: after a fork, or once they have been written back. For those, the collector
 * maps the same file, and asks which pages are in memory.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/search/touched.h"

#include "engine/base/format.h"
#include "engine/base/page_map.h"
#include "native/collector/proc.h"
#include "native/collector/symbols/program_files.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGES_OF_STRETCH = 256, N_STRETCHES = 1 << 15 };
/* A small shared mapping whose pages may be elsewhere is read whole, up to a total. */
enum { SMALL_FILE_szB = 1 << 20, SMALL_FILES_szB = 16 << 20 };

typedef struct {
   uintptr_t number_plus_1;
   uint64_t touched[PAGES_OF_STRETCH / 64];
} Stretch;

typedef struct {
   uintptr_t start, end;
   char* twin; /* our mapping of the same pages; NULL if it is read whole */
} Shared;

static int page_map = -1;
static size_t page_szB;
static Stretch* stretches; /* a cache, by the low bits of the number */
static HT_VECTOR(Shared) shared;

/*--- Shared mappings ---*/

static bool is_on_disk(const char* name)
{
   return name[0] == '/' && !ht_starts_with(name, "/dev/") && !ht_starts_with(name, "/memfd:") &&
          !ht_starts_with(name, "/SYSV");
}

/* Only a privileged collector may follow the links in map_files. */
static char* twin_of(const HtKernelRegion* region)
{
   char link[64];
   ht_format_into(link, sizeof link, "map_files/%llx-%llx", (unsigned long long)region->start,
                  (unsigned long long)region->end);
   int fd = ht_program_open_link(link);
   if (fd < 0 && region->name[0] == '/')
      fd = ht_program_open(region->name);
   if (fd < 0)
      return NULL;
   char* twin =
      mmap(NULL, region->end - region->start, PROT_READ, MAP_SHARED, fd, (off_t)region->offset);
   close(fd);
   return twin == MAP_FAILED ? NULL : twin;
}

static void find_shared(void)
{
   size_t whole_szB = 0;
   for (const HtKernelRegion* each = ht_regions.at; each < ht_regions.at + ht_regions.n; each++) {
      if (!each->shared || !each->readable || !each->writable)
         continue;
      const size_t szB = each->end - each->start;
      const bool is_small = szB <= SMALL_FILE_szB && whole_szB < SMALL_FILES_szB;
      char* twin = is_small && is_on_disk(each->name) ? NULL : twin_of(each);
      whole_szB += !twin && is_small ? szB : 0;
      if (twin || is_small)
         *ht_push(shared) = (Shared){each->start, each->end, twin};
   }
}

static void set_touched(Stretch* stretch, size_t page)
{
   stretch->touched[page / 64] |= (uint64_t)1 << page % 64;
}

static void add_shared(Stretch* stretch, uintptr_t first_page)
{
   uint8_t in_memory[PAGES_OF_STRETCH];
   for (const Shared* each = shared.at; each < shared.at + shared.n; each++) {
      const uintptr_t start = HT_MAX(each->start, first_page);
      const uintptr_t end = HT_MIN(each->end, first_page + PAGES_OF_STRETCH * page_szB);
      if (start >= end ||
          (each->twin && mincore(each->twin + (start - each->start), end - start, in_memory) != 0))
         continue;
      for (size_t i = 0; i < (end - start) / page_szB; i++)
         if (!each->twin || (in_memory[i] & 1))
            set_touched(stretch, (start - first_page) / page_szB + i);
   }
}

/*--- The page map ---*/

void ht_touched_open(int lwp)
{
   page_map = ht_lwp_open(lwp, "pagemap", O_RDONLY);
   page_szB = ht_page_szB();
   stretches = ht_alloc("ht.search.stretches", N_STRETCHES * sizeof *stretches);
   find_shared();
}

void ht_touched_close(void)
{
   if (page_map >= 0)
      close(page_map);
   ht_free(stretches);
   for (const Shared* each = shared.at; each < shared.at + shared.n; each++)
      if (each->twin)
         munmap(each->twin, each->end - each->start);
   shared.n = 0;
}

/* In a kernel with no page map, every page counts as touched. */
static void fill(Stretch* stretch, uintptr_t number)
{
   uint64_t entries[PAGES_OF_STRETCH];
   const uintptr_t first_page = number * PAGES_OF_STRETCH * page_szB;
   const size_t n_known = ht_page_map_read(page_map, first_page, PAGES_OF_STRETCH, entries);
   *stretch = (Stretch){.number_plus_1 = number + 1};
   for (size_t i = 0; i < PAGES_OF_STRETCH; i++)
      if (i >= n_known || ht_page_was_touched(entries[i]))
         set_touched(stretch, i);
   add_shared(stretch, first_page);
}

bool ht_is_touched(uintptr_t address)
{
   const uintptr_t page = address / page_szB, number = page / PAGES_OF_STRETCH;
   Stretch* stretch = &stretches[number % N_STRETCHES];
   if (stretch->number_plus_1 != number + 1)
      fill(stretch, number);
   return stretch->touched[page % PAGES_OF_STRETCH / 64] >> page % 64 & 1;
}

/* From Linux 6.7, PAGEMAP_SCAN passes over terabytes of untouched addresses at once. */
uintptr_t ht_touched_skip(uintptr_t start, uintptr_t end)
{
   enum { PRESENT = 1 << 3, SWAPPED = 1 << 4, WORTH_ASKING_szB = 16 << 20 };
   if (end - start < WORTH_ASKING_szB || start % (PAGES_OF_STRETCH * page_szB) != 0)
      return start;
   struct {
      uint64_t start, end, categories;
   } found = {0};
   struct {
      uint64_t szB, flags, start, end, walk_end, vector, n, most_pages;
      uint64_t inverted, all_of, any_of, returned;
   } scan = {.szB = sizeof scan,
             .start = start,
             .end = end / page_szB * page_szB,
             .vector = (uintptr_t)&found,
             .n = 1,
             .most_pages = 1,
             .any_of = PRESENT | SWAPPED};
   const int n_found = ioctl(page_map, _IOC(_IOC_READ | _IOC_WRITE, 'f', 16, sizeof scan), &scan);
   return n_found < 0 ? start : n_found > 0 ? found.start : scan.end;
}
