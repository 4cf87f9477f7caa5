/* The kernel joins neighbouring mappings, so one region may hold memory of malloc, of the agent and
 * of the program. All of it is a root unless it is known to be none: that may hide a leak, but
 * never invents one.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/search/no_roots.h"

#include "engine/base/format.h"
#include "engine/host/blocks.h"
#include "engine/host/symbols.h"
#include "engine/model/ranges.h"
#include "engine/model/sites.h"
#include "native/collector/proc.h"
#include "native/collector/search/glibc.h"
#include "native/shared.h"

#include <stdlib.h>
#include <string.h>

static HtRanges told;      /* the ranges that the agent has said are no roots */
static HtRanges own_break; /* what the program has taken with sbrk, between malloc's parts */

/*--- Between searches ---*/

static void add(HtRanges* set, uintptr_t start, uintptr_t end)
{
   if (start >= end)
      return;
   HtRange* range = ht_alloc("ht.search.ranges", sizeof *range);
   *range = (HtRange){.start = start, .szB = end - start};
   ht_ranges_add(set, range);
}

static void set_range(HtRanges* set, uintptr_t start, uintptr_t end, bool is_member)
{
   for (HtRange* old; start < end && (old = ht_ranges_first_in(set, start, end));) {
      ht_ranges_remove(set, old);
      add(set, old->start, start);
      add(set, end, ht_range_end(old));
      ht_free(old);
   }
   if (is_member)
      add(set, start, end);
}

void ht_no_roots_change(HtNoRoot range)
{
   set_range(&told, range.start, range.start + range.szB, range.is_no_root);
}

void ht_no_roots_notice_mapping(HtMappingCall call, const HtMapping* mapping)
{
   if (call == HT_SET_BREAK)
      set_range(&own_break, HT_MIN(mapping->start, mapping->old_start),
                HT_MAX(mapping->start, mapping->old_start), mapping->start > mapping->old_start);
   else if (call != HT_PROTECT)
      set_range(&told, mapping->start, mapping->start + mapping->szB, false);
}

/*--- In a search ---*/

static HtAddressList found;

static void exclude(uintptr_t start, uintptr_t end)
{
   if (start < end)
      *ht_push(found) = (HtAddresses){start, end};
}

static struct {
   const char* object;
   uintptr_t rest; /* where the part not yet excluded begins */
} globals;

static bool was_allocated_by(const HtBlock* block, const char* object)
{
   const HtStackFrames stack = ht_stack_frames(ht_site(block->site)->stack);
   const char* path = stack.n_ips ? ht_symbols_locate(stack.epoch, stack.ips[0]).object.path : NULL;
   return path && ht_streq(path, object);
}

static void spare_own_blocks(const uintptr_t* words, size_t n_words, uintptr_t address)
{
   HtBlock block;
   for (size_t i = 0; i < n_words; i++, address += sizeof *words)
      if (ht_heap_find(words[i], &block) && was_allocated_by(&block, globals.object)) {
         exclude(globals.rest, address);
         globals.rest = address + sizeof *words;
      }
}

/* An allocator's globals hold its lists, but also the few blocks that it has made for itself. */
static void exclude_told(uintptr_t start, uintptr_t end)
{
   const HtKernelRegion* region = ht_regions_at(start);
   globals.rest = start;
   if (region && region->name[0] == '/' && !region->shared) {
      globals.object = region->name;
      ht_memory_visit(start, end, spare_own_blocks);
   }
   exclude(globals.rest, end);
}

/* Without randomisation, the heap's region begins with the program's last globals. */
static uintptr_t first_break(int lwp)
{
   enum { START_BRK_FIELD = 47 };
   char text[2048];
   ht_lwp_file(lwp, "stat", text, sizeof text);
   return strtoull(ht_stat_field(text, START_BRK_FIELD) ?: "0", NULL, 10);
}

static void exclude_break(uintptr_t start, uintptr_t end)
{
   uintptr_t rest = start;
   HT_EACH_RANGE_IN(own, &own_break, start, end)
   {
      exclude(rest, own->start);
      rest = ht_range_end(own);
   }
   exclude(rest, end);
}

static void exclude_in(const HtKernelRegion* region, uintptr_t break_start)
{
   if (ht_streq(region->name, "[heap]"))
      exclude_break(HT_MAX(region->start, break_start), region->end);
   else if (ht_streq(region->name, "/memfd:" HT_MEMFD_NAME))
      exclude(region->start, region->end);
   else
      ht_glibc_each_part_of_malloc(region, exclude);
}

/* Among the first `n_known` of `found`. */
typedef struct {
   size_t next, n_known;
} Cursor;

/* glibc maps a large block by itself, unseen. Blocks come in order of address. */
static void exclude_block(const HtBlock* block, void* context)
{
   enum { HEADER_szB = 32 };
   Cursor* cursor = context;
   while (cursor->next < cursor->n_known && found.at[cursor->next].end <= block->address)
      cursor->next++;
   if (cursor->next < cursor->n_known && found.at[cursor->next].start <= block->address)
      return;
   if (found.n > cursor->n_known && block->address <= found.at[found.n - 1].end + HEADER_szB)
      found.at[found.n - 1].end = block->address + block->szB;
   else
      exclude(block->address, block->address + block->szB);
}

static int by_start(const void* a, const void* b)
{
   const uintptr_t first = ((const HtAddresses*)a)->start, second = ((const HtAddresses*)b)->start;
   return (first > second) - (first < second);
}

static void sort_and_join(void)
{
   size_t n = 0;
   ht_sort(found.at, found.n, sizeof *found.at, by_start);
   for (size_t i = 0; i < found.n; i++)
      if (n > 0 && found.at[i].start <= found.at[n - 1].end)
         found.at[n - 1].end = HT_MAX(found.at[n - 1].end, found.at[i].end);
      else
         found.at[n++] = found.at[i];
   found.n = n;
}

HtAddressList ht_no_roots_find(int lwp)
{
   const uintptr_t break_start = first_break(lwp);
   found = (HtAddressList){0};
   HT_EACH_RANGE_IN(range, &told, 0, UINTPTR_MAX)
   {
      exclude_told(range->start, ht_range_end(range));
   }
   for (const HtKernelRegion* each = ht_regions.at; each < ht_regions.at + ht_regions.n; each++)
      if (each->readable && each->writable)
         exclude_in(each, break_start);
   sort_and_join();
   ht_heap_each(exclude_block, &(Cursor){0, found.n});
   sort_and_join();
   return found;
}
