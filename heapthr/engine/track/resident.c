/* A page that was only read is present too, as the kernel's one page of zeros. The page map tells
 * it from a page of the program's own, which is mapped exclusively. Where that can't settle it, as
 * after a fork, a present page counts if it holds anything but zeros.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/track/resident.h"

#include "tool/compat.h"
#include "engine/track/mappings.h"
#include "engine/control/options.h"
#include "engine/model/counters.h"
#include "engine/model/notes.h"
#include "engine/model/ranges.h"

#include "pub_tool_libcbase.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_libcproc.h"

enum { LARGE_szB = 64 * 1024, WINDOW_PAGES = 512 };

#define PAGE_IS_PRESENT (1ULL << 63)
#define PAGE_IS_EXCLUSIVE (1ULL << 56)

/* Kept apart from the heap, so that a measurement needn't visit the small blocks. */
static HtRanges large_blocks;
static Bool has_forked;

static Int page_map;
/* The page map's entries for the pages in [start, end). */
static struct {
   Addr start, end;
   Bool is_exact; /* or else no entry has PAGE_IS_EXCLUSIVE */
   ULong entries[WINDOW_PAGES];
} window;

void ht_resident_follow(const HtBlock* old, const HtBlock* new)
{
   if (old && old->szB >= LARGE_szB) {
      HtRange* range = ht_ranges_at(&large_blocks, old->address);
      ht_ranges_remove(&large_blocks, range);
      ht_free(range);
   }
   if (new&& new->szB >= LARGE_szB) {
      HtRange* range = ht_alloc("ht.resident", sizeof *range);
      *range = (HtRange){.start = new->address, .szB = new->szB};
      ht_ranges_add(&large_blocks, range);
   }
}

static Bool read_page_map(Addr page)
{
   const Off64T offset = (Off64T)(page / VKI_PAGE_SIZE) * sizeof(ULong);
   if (page_map < 0 || VG_(lseek)(page_map, offset, VKI_SEEK_SET) != offset)
      return False;
   const Int szB = VG_(read)(page_map, window.entries, sizeof window.entries);
   window.end = page + szB / sizeof(ULong) * VKI_PAGE_SIZE;
   return szB > 0;
}

static void ask_mincore(Addr page, Addr end)
{
   UChar present[WINDOW_PAGES];
   const SizeT count = VG_MIN(WINDOW_PAGES, VG_PGROUNDUP(end - page) / VKI_PAGE_SIZE);
   const Bool told = !sr_isError(ht_syscall(__NR_mincore, page, count * VKI_PAGE_SIZE, present));
   for (SizeT i = 0; i < count; i++)
      window.entries[i] = told && (present[i] & 1) ? PAGE_IS_PRESENT : 0;
   window.end = page + count * VKI_PAGE_SIZE;
}

static void move_window(Addr page, Addr end)
{
   window.start = page;
   window.is_exact = read_page_map(page);
   if (window.is_exact)
      return;
   ask_mincore(page, end);
   ht_note_set(
      "resident",
      "The resident bytes leave out pages that hold only zeros, since /proc/self/pagemap can't be "
      "read, as happens after a change of user. Start the program as its final user.");
}

static Bool may_hold_data(Addr page)
{
   if (!VG_(am_is_valid_for_client)(page, VKI_PAGE_SIZE, VKI_PROT_READ))
      return True;
   const UWord *word = (const UWord*)page, *end = (const UWord*)(page + VKI_PAGE_SIZE);
   while (word < end && *word == 0)
      word++;
   return word < end;
}

static Bool is_set_up(Addr page, ULong entry)
{
   if (!(entry & PAGE_IS_PRESENT))
      return False;
   return (entry & PAGE_IS_EXCLUSIVE) || ((has_forked || !window.is_exact) && may_hold_data(page));
}

static void measure_block(const HtBlock* block)
{
   const Addr end = block->address + block->szB;
   SizeT szB = 0;
   for (Addr page = VG_PGROUNDDN(block->address); page < end; page += VKI_PAGE_SIZE) {
      if (page < window.start || page >= window.end)
         move_window(page, end);
      if (is_set_up(page, window.entries[(page - window.start) / VKI_PAGE_SIZE]))
         szB += VG_MIN(page + VKI_PAGE_SIZE, end) - VG_MAX(page, block->address);
   }
   ht_gauge_add(HT_RESIDENT_BYTES, block->site, (int64_t)szB);
}

void ht_resident_measure(void)
{
   if (!ht_clo.resident)
      return;
   /* /proc/self has no memory once the main thread has ended. */
   page_map = VG_(fd_open)("/proc/thread-self/pagemap", VKI_O_RDONLY, 0);
   window.start = window.end = 0;
   ht_gauge_clear(HT_RESIDENT_BYTES);
   HT_EACH_RANGE_IN(range, &large_blocks, 0, UINTPTR_MAX)
   {
      HtBlock block;
      if (ht_heap_find(range->start, &block))
         measure_block(&block);
   }
   ht_mappings_each(measure_block);
   if (page_map >= 0)
      VG_(close)(page_map);
}

static void before_fork(ThreadId tid)
{
   has_forked = True;
}

void ht_resident_init(void)
{
   if (ht_clo.resident) {
      ht_feature_turn_on(HT_RESIDENT);
      VG_(atfork)(before_fork, NULL, NULL);
   }
}
