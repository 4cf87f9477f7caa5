/* One pass over the live blocks, the stretches and the resident pages, all in order of address.
 *
 * A *run* is the space between two neighbouring blocks, or between a block and its stretch's edge.
 * If the run is the allocator's, its resident bytes are unused. They begin with the lower block's
 * padding, which is charged to that block alone. The two blocks share the rest equally.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/track/pinning.h"

#include "engine/base/format.h"
#include "engine/model/accounting.h"
#include "engine/model/counters.h"
#include "engine/model/notes.h"
#include "engine/model/settings.h"
#include "engine/track/resident_regions.h"

/* The gauges of one site, which are summed here first since that is quicker. */
typedef struct {
   uint64_t pinned_szB, pages_szB, padding_szB, live_pages;
   /* Sites that differ only by size count a page once. The first of them keeps `pages_end`. */
   HtSiteId first_alike; /* 0 until it is needed */
   uintptr_t pages_end;  /* of the pages that have been counted */
} Sums;

static struct Pass {
   HtDivision division;
   const HtStretch *stretch, *stretches_end;
   const HtExtent *resident, *resident_end;
   const uintptr_t* sp; /* of the running threads */
   uintptr_t done;      /* all below it has been divided */
   HtBlock last;        /* the block that ends there */
   Sums* sums;          /* by site */
   HtIndex alike;
   size_t page_szB;
   bool knows_all_blocks;
} pass;

/*--- Thread stacks ---*/

typedef struct {
   uintptr_t sp;
   const HtThreadRecord* record;
} ThreadStack;

static HT_VECTOR(ThreadStack) stacks; /* by slot */
static HT_VECTOR(uintptr_t) sps;

void ht_pinning_note_stack(HtSlot slot, uintptr_t sp)
{
   while (stacks.n <= slot)
      *ht_push(stacks) = (ThreadStack){0};
   stacks.at[slot] = (ThreadStack){sp, ht_threads[slot].record};
}

static int lowest_first(const void* a, const void* b)
{
   const uintptr_t first = *(const uintptr_t*)a, second = *(const uintptr_t*)b;
   return (first > second) - (first < second);
}

static void list_running_stacks(void)
{
   sps.n = 0;
   for (HtSlot slot = 1; slot < stacks.n; slot++)
      if (stacks.at[slot].sp && stacks.at[slot].record == ht_threads[slot].record)
         *ht_push(sps) = stacks.at[slot].sp;
   *ht_push(sps) = UINTPTR_MAX;
   ht_sort(sps.at, sps.n, sizeof *sps.at, lowest_first);
}

/*--- Runs ---*/

/* `start` must not be below `pass.done`. */
static inline uint64_t resident_in(uintptr_t start, uintptr_t end)
{
   uint64_t szB = 0;
   if (start >= end)
      return 0;
   while (pass.resident < pass.resident_end && pass.resident->end <= pass.done)
      pass.resident++;
   for (const HtExtent* run = pass.resident; run < pass.resident_end && run->start < end; run++)
      if (run->end > start)
         szB += HT_MIN(run->end, end) - HT_MAX(run->start, start);
   return szB;
}

static uint64_t whole_pages_in(uintptr_t start, uintptr_t end)
{
   return resident_in((start + pass.page_szB - 1) & -pass.page_szB, end & -pass.page_szB);
}

static bool is_thread_heap(const HtStretch* stretch)
{
   return pass.division.allocator == HT_GLIBC && !stretch->is_break &&
          stretch->start % HT_GLIBC_HEAP_szB == 0;
}

/* The part that a run's whole pages belong to. Either block may be NULL. */
static HtPart owner_of(HtExtent run, const HtBlock* below, const HtBlock* above)
{
   const HtStretch* stretch = pass.stretch;
   if (run.start == stretch->start && stretch->opening != HT_N_PARTS)
      return stretch->opening;
   while (*pass.sp < run.start)
      pass.sp++;
   if (*pass.sp < run.end)
      return HT_PART_STACKS;
   if (!pass.knows_all_blocks)
      return HT_PART_UNDIVIDED;
   /* Other allocators than glibc's may keep free memory in any region. */
   const bool is_heap = pass.division.allocator != HT_GLIBC || stretch->is_break ||
                        is_thread_heap(stretch) || (below && !ht_glibc_may_have_mapped(below)) ||
                        (above && !ht_glibc_may_have_mapped(above));
   return is_heap ? HT_PART_ALLOCATOR_UNUSED : HT_PART_OTHER;
}

static void count_returnable(HtExtent run, const HtBlock* below, const HtBlock* above)
{
   const HtAllocator allocator = pass.division.allocator;
   /* The rest of a heap that is nearly full is a free chunk like any other. */
   const bool is_top = !above && is_thread_heap(pass.stretch) &&
                       -run.end % HT_GLIBC_HEAP_szB > HT_GLIBC_HEAP_szB / 64;
   if (below)
      run.start = HT_MAX(run.start, ht_allocator_held_by(allocator, below).end);
   if (above)
      run.end = HT_MIN(run.end, ht_allocator_held_by(allocator, above).start);
   *(is_top ? &pass.division.heap_tops_szB : &pass.division.returnable_szB) +=
      whole_pages_in(run.start, run.end);
}

static inline void charge(const HtBlock* block, uint64_t gaps_szB, uint64_t pages_szB)
{
   pass.sums[block->site].pinned_szB += gaps_szB + pages_szB;
   pass.sums[block->site].pages_szB += pages_szB;
}

static void charge_run(HtExtent run, const HtBlock* below, const HtBlock* above)
{
   uint64_t padding_szB = 0, pages_szB = 0;
   if (below) {
      const uintptr_t padded =
         HT_MIN(run.end, run.start + ht_allocator_padding(pass.division.allocator, below->szB));
      padding_szB = resident_in(run.start, padded);
      run.start = padded;
      charge(below, padding_szB, 0);
      pass.sums[below->site].padding_szB += padding_szB;
   }
   const uint64_t szB = resident_in(run.start, run.end);
   if (szB >= pass.page_szB && (pages_szB = whole_pages_in(run.start, run.end)) > 0)
      count_returnable(run, below, above);
   const uint64_t gaps_szB = szB - pages_szB;
   if (below)
      charge(below, above ? gaps_szB - gaps_szB / 2 : gaps_szB, above ? pages_szB / 2 : pages_szB);
   if (above)
      charge(above, below ? gaps_szB / 2 : gaps_szB, below ? pages_szB / 2 : pages_szB);
   pass.division.parts[HT_PART_ALLOCATOR_UNUSED] += padding_szB + szB;
   pass.division.padding_szB += padding_szB;
   pass.division.free_pages_szB += pages_szB;
}

/* Divides the current stretch up to a block, or with NULL up to its end. */
static void divide_run(const HtBlock* above)
{
   const HtStretch* stretch = pass.stretch;
   const HtExtent run = {HT_MAX(pass.done, stretch->start), above ? above->address : stretch->end};
   const HtBlock* below = pass.done > stretch->start ? &pass.last : NULL;
   if (run.start >= run.end)
      return;
   const HtPart owner = run.end - run.start >= pass.page_szB || !pass.knows_all_blocks
                           ? owner_of(run, below, above)
                           : HT_PART_ALLOCATOR_UNUSED;
   if (owner == HT_PART_ALLOCATOR_UNUSED) {
      charge_run(run, below, above);
   } else if (!pass.knows_all_blocks) {
      pass.division.parts[owner] += resident_in(run.start, run.end);
   } else {
      /* The rest of a page that holds a block is still the allocator's. */
      const HtExtent pages = {ht_page_up(run.start), ht_page_down(run.end)};
      charge_run((HtExtent){run.start, pages.start}, below, NULL);
      pass.division.parts[owner] += resident_in(pages.start, pages.end);
      charge_run((HtExtent){pages.end, run.end}, NULL, above);
   }
}

static void finish_stretches_below(uintptr_t address)
{
   for (; pass.stretch < pass.stretches_end && pass.stretch->end <= address; pass.stretch++) {
      divide_run(NULL);
      pass.done = HT_MAX(pass.done, pass.stretch->end);
      pass.division.thread_heaps += is_thread_heap(pass.stretch);
   }
}

/*--- Blocks ---*/

static HtSiteId first_alike(HtSiteId number)
{
   const HtSite* site = ht_site(number);
   const uint32_t hash = ht_hash((uint64_t)site->record << 32 | site->stack, site->tag);
   for (HtProbe probe = ht_index_probe(&pass.alike, hash); ht_index_next(&probe);) {
      const HtSite* other = ht_site(probe.number);
      if (other->record == site->record && other->stack == site->stack && other->tag == site->tag)
         return probe.number;
   }
   ht_index_add(&pass.alike, hash, number);
   return number;
}

static void count_pages(const HtBlock* block)
{
   Sums* sums = &pass.sums[block->site];
   if (HT_UNLIKELY(!sums->first_alike))
      sums->first_alike = first_alike(block->site);
   uintptr_t* counted = &pass.sums[sums->first_alike].pages_end;
   const uintptr_t end = block->address + block->szB;
   if (end <= *counted)
      return;
   const uintptr_t start = HT_MAX(*counted, block->address & -pass.page_szB);
   *counted = (end + pass.page_szB - 1) & -pass.page_szB;
   sums->live_pages += (*counted - start) / pass.page_szB;
}

static void visit_block(const HtBlock* block, void* unused)
{
   if (ht_is_counted(block->site) && block->szB > 0)
      count_pages(block);
   finish_stretches_below(block->address);
   const uintptr_t end = block->address + block->szB;
   if (pass.stretch == pass.stretches_end || end <= HT_MAX(pass.stretch->start, pass.done))
      return;
   divide_run(block);
   pass.division.parts[HT_PART_LIVE_BLOCKS] += resident_in(HT_MAX(pass.done, block->address), end);
   pass.done = end;
   pass.last = *block;
}

/*--- A measurement ---*/

void ht_pinning_init(void)
{
   if (!ht_clo.resident || ht_process()->recorder != HT_NATIVE || ht_clo.sample_szB)
      return;
   ht_feature_turn_on(HT_LOCALITY);
   if (!ht_process()->attached)
      ht_feature_turn_on(HT_PINNED);
}

static void set_gauge(HtCounter gauge, HtSiteId site, const HtCounts* old, uint64_t value)
{
   ht_gauge_add(gauge, site, (int64_t)(value - old->of[gauge]));
}

static void set_gauges(void)
{
   for (HtSiteId site = 0; site < ht_site_count(); site++) {
      const HtCounts old = ht_site_counts(site);
      set_gauge(HT_PINNED_BYTES, site, &old, pass.sums[site].pinned_szB);
      set_gauge(HT_PINNED_PAGE_BYTES, site, &old, pass.sums[site].pages_szB);
      set_gauge(HT_PINNED_PADDING_BYTES, site, &old, pass.sums[site].padding_szB);
      set_gauge(HT_LIVE_PAGES, site, &old, pass.sums[site].live_pages);
   }
}

static void note_failure(void)
{
   static const char cause[] =
      "the program had ended, or its /proc/PID/smaps can't be read, as "
      "after a change of user or PR_SET_DUMPABLE, unless heapthr runs as root";
   char* text =
      ht_division_count() == 0
         ? ht_format("The resident set could not be measured: %s.", cause)
         : ht_format("The resident set's parts, and the resident and pinned bytes, are as they "
                     "were after %'llu ms. By the time of this write %s.",
                     (unsigned long long)ht_division(ht_division_count() - 1)->division.time_us /
                        1000,
                     cause);
   ht_note_take("resident", text);
}

void ht_pinning_measure(void)
{
   pass = (struct Pass){.division = {.time_us = ht_timeline.now_us, .peak_bytes = ht_peak_bytes()},
                        .page_szB = ht_page_szB(),
                        .knows_all_blocks = ht_feature_is_on(HT_PINNED)};
   const HtAnonymous* anonymous = ht_resident_regions_read(&pass.division);
   if (!anonymous) {
      note_failure();
      ht_divisions_add(NULL);
      return;
   }
   for (HtRecordId record = 0; record < ht_record_count(); record++)
      pass.division.thread_peaks_bytes += ht_record(record)->peak_bytes;
   list_running_stacks();
   pass.sp = sps.at;
   pass.stretch = anonymous->stretches.at;
   pass.stretches_end = pass.stretch + anonymous->stretches.n;
   pass.resident = anonymous->resident.at;
   pass.resident_end = pass.resident + anonymous->resident.n;
   pass.sums = ht_alloc("ht.pinning", ht_site_count() * sizeof *pass.sums);
   if (ht_feature_is_on(HT_LOCALITY))
      ht_heap_each(visit_block, NULL);
   finish_stretches_below(UINTPTR_MAX);
   set_gauges();
   ht_free(pass.sums);
   ht_free(pass.alike.slots);
   ht_divisions_add(&pass.division);
   ht_note_set("resident", NULL);
}
