/* The pages that count are kept as runs, which are split where a call covers only part of one. What
 * is set aside has no run, so no later call can make it count.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/track/mappings.h"

#include "engine/model/counters.h"
#include "engine/model/ranges.h"
#include "engine/track/blocks.h"
#include "engine/track/mapped_note.h"
#include "engine/track/mappers.h"

enum {
   /* What libc may keep above a thread's first frame: its record, and thread-local storage. */
   MOST_ABOVE_STACK_szB = 1 << 20,
   /* Of a run that was not mapped as a stack, no more is taken for one. */
   LARGEST_PLAIN_STACK_szB = 16 << 20
};

/* A run of pages that one call mapped, opened or closed, or what is left of it. */
typedef struct {
   HtRange range;
   uint64_t birth;
   HtSiteId site; /* if it is open */
   bool open;
   bool as_stack; /* by its flags */
} Run;

static HtRanges runs;
static uintptr_t break_end; /* in whole pages; 0 until the first brk call tells */

/*--- Runs ---*/

static HtBlock pages_of(const Run* run)
{
   return (HtBlock){run->range.start, run->range.szB, run->site};
}

static HtBlockRun blocks_of(const Run* run)
{
   return (HtBlockRun){run->range.szB / ht_page_szB(), ht_page_szB(), 0};
}

static void open_run(HtSlot slot, Run* run)
{
   run->open = true;
   run->site = ht_site_of_block(slot, ht_stack_of_mapper,
                                ht_clo.pages_as_heap ? ht_page_szB() : run->range.szB);
   if (ht_clo.pages_as_heap) {
      const HtBlock pages = pages_of(run);
      run->birth = ht_blocks_observe(slot, HT_FROM_PAGES, NULL, 0, &pages);
      ht_account_allocate_run(&ht_threads[slot], run->site, pages.address, blocks_of(run));
   } else {
      ht_mapped_bytes_add(run->site, (int64_t)run->range.szB);
   }
}

static void close_run(HtSlot slot, Run* run)
{
   run->open = false;
   if (ht_clo.pages_as_heap) {
      const HtBlock pages = pages_of(run);
      ht_blocks_observe(slot, HT_FROM_PAGES, &pages, run->birth, NULL);
      ht_account_free_run(&ht_threads[slot], run->site, pages.address, blocks_of(run));
   } else {
      ht_mapped_bytes_add(run->site, -(int64_t)run->range.szB);
   }
}

static Run* first_run_in(uintptr_t start, uintptr_t end)
{
   return (Run*)ht_ranges_first_in(&runs, start, end);
}

static Run* new_run(Run like, uintptr_t start, uintptr_t end)
{
   Run* run = ht_alloc("ht.mappings", sizeof *run);
   *run = like;
   run->range = (HtRange){.start = start, .szB = end - start};
   ht_ranges_add(&runs, &run->range);
   return run;
}

/* Makes runs of their own of the parts that lie outside [start, end). */
static void narrow(Run* run, uintptr_t start, uintptr_t end)
{
   const uintptr_t old_start = run->range.start, old_end = ht_range_end(&run->range);
   ht_ranges_remove(&runs, &run->range);
   if (old_start < start)
      new_run(*run, old_start, start);
   if (end < old_end)
      new_run(*run, end, old_end);
   run->range.start = HT_MAX(old_start, start);
   run->range.szB = HT_MIN(old_end, end) - run->range.start;
   ht_ranges_add(&runs, &run->range);
}

void ht_mappings_unmap(HtSlot slot, uintptr_t start, size_t szB)
{
   const uintptr_t end = start + ht_page_up(szB);
   for (Run* run; (run = first_run_in(start, end));) {
      narrow(run, start, end);
      if (run->open)
         close_run(slot, run);
      ht_ranges_remove(&runs, &run->range);
      ht_free(run);
   }
}

static void add(HtSlot slot, uintptr_t start, size_t szB, bool open, bool as_stack)
{
   Run* run = new_run((Run){.as_stack = as_stack}, start, start + ht_page_up(szB));
   if (open)
      open_run(slot, run);
}

/*--- Events ---*/

void ht_mappings_map(HtSlot slot, uintptr_t start, size_t szB, bool open, bool as_stack)
{
   ht_mappings_unmap(slot, start, szB);
   /* A stack that others map may be a coroutine's, and counts until a thread starts on it. */
   const HtMapper mapper = ht_mapper_of(slot);

   if (mapper != HT_MAPPER_LINKER && !(mapper == HT_MAPPER_LIBC && as_stack))
      add(slot, start, szB, open, as_stack);
}

void ht_mappings_protect(HtSlot slot, uintptr_t start, size_t szB, bool open)
{
   const uintptr_t end = start + ht_page_up(szB);
   HT_EACH_RANGE_IN(range, &runs, start, end)
   {
      Run* run = (Run*)range;
      if (run->open != open) {
         narrow(run, start, end);
         (open ? open_run : close_run)(slot, run);
      }
   }
}

/* As with realloc, all of the result belongs to the caller. The old pages have one protection. */
void ht_mappings_remap(HtSlot slot, uintptr_t old_start, size_t old_szB, uintptr_t start,
                       size_t szB)
{
   const Run* old = first_run_in(old_start, old_start + old_szB);
   const bool followed = old != NULL, open = old && old->open;
   ht_mappings_unmap(slot, old_start, old_szB);
   ht_mappings_unmap(slot, start, szB);
   if (followed)
      add(slot, start, szB, open, false);
}

void ht_mappings_set_break(HtSlot slot, uintptr_t new_break)
{
   const uintptr_t end = ht_page_up(new_break);
   if (break_end && end > break_end) {
      ht_mappings_unmap(slot, break_end, end - break_end);
      add(slot, break_end, end - break_end, true, false);
   } else if (end < break_end) {
      ht_mappings_unmap(slot, end, break_end - end);
   }
   break_end = end;
}

/* The kernel is only told a new thread's stack pointer. If that is near the top of a run, the run
 * is taken for the thread's stack, unless it is so large that data may lie below. */
void ht_mappings_thread_stack(HtSlot slot, uintptr_t sp)
{
   const Run* run = first_run_in(sp - 1, sp);
   if (!run || !run->open ||
       ht_range_end(&run->range) - sp > HT_MIN(MOST_ABOVE_STACK_szB, run->range.szB / 4))
      return;
   const size_t szB =
      run->as_stack ? run->range.szB : HT_MIN(run->range.szB, LARGEST_PLAIN_STACK_szB);
   if (szB == run->range.szB)
      ht_mapped_note_excuse(run->site, HT_HOLDS_STACKS);
   ht_mappings_unmap(slot, ht_range_end(&run->range) - szB, szB);
}

/*--- For others ---*/

void ht_mappings_note_piece(uintptr_t address)
{
   const Run* run = first_run_in(address, address + 1);
   if (run && run->open)
      ht_mapped_note_excuse(run->site, HT_HOLDS_PIECES);
}

bool ht_mappings_find(uintptr_t address, HtBlock* pages)
{
   const Run* run = first_run_in(address, address + 1);
   if (run)
      *pages = pages_of(run);
   return run && run->open;
}

void ht_mappings_each(void (*visit)(const HtBlock* pages))
{
   HT_EACH_RANGE_IN(range, &runs, 0, UINTPTR_MAX)
   {
      const HtBlock pages = pages_of((Run*)range);
      if (((Run*)range)->open && ht_is_counted(pages.site))
         visit(&pages);
   }
}

void ht_mappings_each_open(void (*visit)(const HtBlock* pages))
{
   HT_EACH_RANGE_IN(range, &runs, 0, UINTPTR_MAX)
   {
      const HtBlock pages = pages_of((Run*)range);
      if (((Run*)range)->open)
         visit(&pages);
   }
}

void ht_mappings_count_ages(void)
{
   if (!ht_clo.pages_as_heap)
      return;
   HT_EACH_RANGE_IN(range, &runs, 0, UINTPTR_MAX)
   {
      const Run* run = (Run*)range;
      const HtBlock pages = pages_of(run);
      if (run->open)
         ht_blocks_count_age(HT_FROM_PAGES, &pages, run->birth);
   }
}
