/* A page that was only read is present too, as the kernel's one page of zeros. The page map tells
 * it from a page of the program's own, which is mapped exclusively. Where that can't settle it, as
 * after a fork, a present page counts if it holds anything but zeros.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/track/resident.h"

#include "engine/base/descriptors.h"
#include "engine/base/page_map.h"
#include "engine/host/memory.h"
#include "engine/host/process.h"
#include "engine/model/counters.h"
#include "engine/model/notes.h"
#include "engine/model/ranges.h"
#include "engine/model/settings.h"
#include "engine/track/mappings.h"
#include "engine/track/pinning.h"
#include "engine/track/resident_size.h"

enum { LARGE_szB = 64 * 1024, WINDOW_PAGES = 512 };

/* Kept apart from the heap, so that a measurement needn't visit the small blocks. */
static HtRanges large_blocks;
static bool has_forked;

static int page_map;
/* The page map's entries for the pages in [start, end). */
static struct {
   uintptr_t start, end;
   bool is_exact; /* or else no entry has HT_PAGE_IS_EXCLUSIVE */
   uint64_t entries[WINDOW_PAGES];
} window;

/* Under --sample, only blocks of at least the sampling distance are all recorded. */
static bool is_large(const HtBlock* block)
{
   return block && block->szB >= HT_MAX(LARGE_szB, ht_clo.sample_szB);
}

void ht_resident_follow(const HtBlock* old, const HtBlock* new)
{
   if (is_large(old)) {
      HtRange* range = ht_ranges_at(&large_blocks, old->address);
      ht_ranges_remove(&large_blocks, range);
      ht_free(range);
   }
   if (is_large(new)) {
      HtRange* range = ht_alloc("ht.resident", sizeof *range);
      *range = (HtRange){.start = new->address, .szB = new->szB};
      ht_ranges_add(&large_blocks, range);
   }
}

static bool read_page_map(uintptr_t page)
{
   window.end =
      page + ht_page_map_read(page_map, page, WINDOW_PAGES, window.entries) * ht_page_szB();
   return window.end != page;
}

static void ask_mincore(uintptr_t page, uintptr_t end)
{
   uint8_t present[WINDOW_PAGES];
   const size_t count = HT_MIN(WINDOW_PAGES, ht_page_up(end - page) / ht_page_szB());
   const bool told = ht_memory_residence(page, count, present);
   for (size_t i = 0; i < count; i++)
      window.entries[i] = told && (present[i] & 1) ? HT_PAGE_IS_PRESENT : 0;
   window.end = page + count * ht_page_szB();
}

static void move_window(uintptr_t page, uintptr_t end)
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

static bool may_hold_data(uintptr_t page)
{
   uintptr_t words[256];
   for (size_t offset = 0; offset < ht_page_szB(); offset += sizeof words) {
      if (!ht_memory_read(words, page + offset, sizeof words))
         return true;
      for (size_t i = 0; i < HT_COUNT_OF(words); i++)
         if (words[i] != 0)
            return true;
   }
   return false;
}

static bool is_set_up(uintptr_t page, uint64_t entry)
{
   if (!(entry & HT_PAGE_IS_PRESENT))
      return false;
   return (entry & HT_PAGE_IS_EXCLUSIVE) ||
          ((has_forked || !window.is_exact) && may_hold_data(page));
}

static void measure_block(const HtBlock* block)
{
   const uintptr_t end = block->address + block->szB;
   size_t szB = 0;
   for (uintptr_t page = ht_page_down(block->address); page < end; page += ht_page_szB()) {
      if (page < window.start || page >= window.end)
         move_window(page, end);
      if (is_set_up(page, window.entries[(page - window.start) / ht_page_szB()]))
         szB += HT_MIN(page + ht_page_szB(), end) - HT_MAX(page, block->address);
   }
   ht_gauge_add(HT_RESIDENT_BYTES, block->site, (int64_t)szB);
}

void ht_resident_measure_large(void)
{
   if (!ht_clo.resident)
      return;
   const bool is_native = ht_process()->recorder == HT_NATIVE;
   const char* name = is_native ? ht_memory_file_name("pagemap") : "pagemap";
   page_map = name ? ht_process_open(name) : -1;
   if (is_native && page_map < 0)
      return; /* pinning.c makes the note */
   window.start = window.end = 0;
   ht_gauge_clear(HT_RESIDENT_BYTES);
   HT_EACH_RANGE_IN(range, &large_blocks, 0, UINTPTR_MAX)
   {
      HtBlock block;
      if (ht_heap_find(range->start, &block))
         measure_block(&block);
   }
   ht_mappings_each(measure_block);
   ht_close(&page_map);
}

void ht_resident_measure(void)
{
   if (ht_clo.resident && ht_process()->recorder == HT_NATIVE)
      ht_pinning_measure();
   ht_resident_measure_large();
}

void ht_resident_before_fork(void)
{
   has_forked = true;
}
