/* Three passes over the graph of blocks, with one byte of state for each:
 *
 * 1. From the roots, along pointers to a block's start: reachable. This goes breadth first, for one
 *    kind of root after another, so that a block belongs to the nearest root of the first kind.
 * 2. From the blocks that pass 1 met only by a pointer to their middle: possibly lost.
 * 3. From each block that is left: indirectly lost. What no other leads to is definitely lost.
 *
 * No block is read more than twice, and the work waits in lists, never on the call stack.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/leaks/mark.h"

#include "engine/host/memory.h"
#include "engine/leaks/blocks.h"
#include "engine/leaks/heuristics.h"
#include "engine/leaks/roots.h"
#include "engine/model/counters.h"
#include "engine/model/sites.h"

/* A block's class until a pass finds a pointer to it. */
#define UNSEEN HT_DEFINITELY_LOST
/* No block lies so low, and most words that are no pointer do. */
#define LOWEST_POINTER 0x10000

/* A block that waits to be read. */
typedef struct {
   uintptr_t address;
   size_t szB;
   uint32_t kept; /* its entry in the table of kept blocks, in pass 1 */
} Waiting;

typedef HT_VECTOR(Waiting) WaitingList;

static uint8_t* classes; /* an HtLeakClass, by the block's number */
static WaitingList waiting;
static HT_VECTOR(uintptr_t) met_inside;
static HtIndex kept_index;
static HtLeakTotals totals;

/* What is being read: in pass 1 a root's area, or else a block with this entry of kept blocks. */
static const HtRootArea* source_area;
static uint32_t source_kept;
/* In passes 2 and 3, the class that spreads, and the block that it must spare. */
static HtLeakClass spreading;
static uintptr_t spared;

static inline bool find_block(uintptr_t pointer, HtBlock* block, uint8_t** class)
{
   size_t number;
   if (pointer < LOWEST_POINTER || !ht_leak_block_around(pointer, block, &number))
      return false;
   *class = &classes[number];
   return true;
}

/*--- Pass 1 ---*/

static uint32_t kept_entry(HtSiteId site, uint32_t root, uint32_t via)
{
   uint32_t hash = ht_hash((unsigned long long)site << 32 | root, via);
   for (HtProbe probe = ht_index_probe(&kept_index, hash); ht_index_next(&probe);) {
      const HtKept* kept = &ht_retention.kept.at[probe.number];
      if (kept->site == site && kept->root == root && kept->via == via)
         return probe.number;
   }
   ht_index_add(&kept_index, hash, ht_retention.kept.n);
   *ht_push(ht_retention.kept) = (HtKept){.site = site, .root = root, .via = via};
   return ht_retention.kept.n - 1;
}

/* The entry for a block of `site` that a block of the entry `parent_entry` points to. */
static uint32_t kept_entry_below(uint32_t parent_entry, HtSiteId site)
{
   HtKept parent = ht_retention.kept.at[parent_entry];
   if (parent.site == site)
      return parent_entry;
   /* Sites that differ only by size are one site to the user. */
   const HtSite *above = ht_site(parent.site), *own = ht_site(site);
   bool is_alike =
      above->stack == own->stack && above->record == own->record && above->tag == own->tag;
   return kept_entry(site, parent.root,
                     is_alike || !ht_is_counted(parent.site) ? parent.via : parent.site);
}

/* Follows a pointer that was found at `where`. */
static inline void keep(uintptr_t pointer, uintptr_t where)
{
   HtBlock block;
   uint8_t* class;
   if (!find_block(pointer, &block, &class) || *class == HT_REACHABLE)
      return;
   if (pointer != block.address && !ht_is_inner_handle(&block, pointer)) {
      if (*class == UNSEEN)
         *ht_push(met_inside) = block.address;
      *class = HT_POSSIBLY_LOST;
      return;
   }
   *class = HT_REACHABLE;
   uint32_t entry = source_area ? kept_entry(block.site, ht_root_at(source_area, where), HT_NONE)
                                : kept_entry_below(source_kept, block.site);
   ht_retention.kept.at[entry].blocks++;
   ht_retention.kept.at[entry].bytes += block.szB;
   *ht_push(waiting) = (Waiting){block.address, block.szB, entry};
}

static void keep_from_words(const uintptr_t* words, size_t n_words, uintptr_t address)
{
   for (size_t i = 0; i < n_words; i++)
      keep(words[i], address + i * sizeof *words);
}

static void keep_from_register(HtRecordId record, uintptr_t value)
{
   HtRootArea area = {.kind = HT_ROOT_STACK, .record = record};
   source_area = &area;
   keep(value, 0);
   source_area = NULL;
}

static void keep_from_waiting_blocks(void)
{
   WaitingList level = {0};
   source_area = NULL;
   while (waiting.n > 0) {
      WaitingList emptied = level;
      level = waiting;
      waiting = emptied;
      for (const Waiting* each = level.at; each < level.at + level.n; each++) {
         source_kept = each->kept;
         ht_memory_visit(each->address, each->address + each->szB, keep_from_words);
      }
      level.n = 0;
   }
   ht_free(level.at);
}

static void find_reachable(void)
{
   size_t count;
   const HtRootArea* areas = ht_roots_find(&count);
   for (HtRootKind kind = 0; kind < HT_N_ROOT_KINDS; kind++) {
      for (source_area = areas; source_area < areas + count; source_area++)
         if (source_area->kind == kind)
            ht_memory_visit(source_area->start, source_area->end, keep_from_words);
      if (kind == HT_ROOT_STACK)
         ht_memory_each_register(keep_from_register);
      keep_from_waiting_blocks();
   }
}

/*--- Passes 2 and 3 ---*/

static void spread_from_words(const uintptr_t* words, size_t n_words, uintptr_t address)
{
   for (size_t i = 0; i < n_words; i++) {
      HtBlock block;
      uint8_t* class;
      if (find_block(words[i], &block, &class) && *class == UNSEEN && block.address != spared) {
         *class = spreading;
         *ht_push(waiting) = (Waiting){.address = block.address, .szB = block.szB};
      }
   }
}

/* Gives `class` to each unseen block that `first` leads to, other than itself. */
static void spread(const HtBlock* first, HtLeakClass class)
{
   spreading = class;
   spared = first->address;
   *ht_push(waiting) = (Waiting){.address = first->address, .szB = first->szB};
   while (waiting.n > 0) {
      Waiting next = waiting.at[--waiting.n];
      ht_memory_visit(next.address, next.address + next.szB, spread_from_words);
   }
}

static void find_possibly_lost(void)
{
   for (size_t i = 0; i < met_inside.n; i++) {
      HtBlock block;
      uint8_t* class;
      if (find_block(met_inside.at[i], &block, &class) && *class == HT_POSSIBLY_LOST)
         spread(&block, HT_POSSIBLY_LOST);
   }
}

static void find_indirectly_lost(const HtBlock* block, size_t number)
{
   if (classes[number] == UNSEEN)
      spread(block, HT_INDIRECTLY_LOST);
}

/*--- Results ---*/

static void add_to_gauges(HtCounter bytes, HtCounter blocks, const HtBlock* block)
{
   ht_gauge_add(bytes, block->site, block->szB);
   ht_gauge_add(blocks, block->site, 1);
}

static void count_block(const HtBlock* block, size_t number)
{
   if (!ht_is_counted(block->site))
      return;
   HtLeakClass class = classes[number];
   totals.blocks[class]++;
   totals.bytes[class] += block->szB;
   if (class == HT_REACHABLE)
      add_to_gauges(HT_REACHABLE_BYTES, HT_REACHABLE_BLOCKS, block);
   else if (class == HT_POSSIBLY_LOST)
      add_to_gauges(HT_POSSIBLY_LOST_BYTES, HT_POSSIBLY_LOST_BLOCKS, block);
   else
      add_to_gauges(HT_LOST_BYTES, HT_LOST_BLOCKS, block);
   if (class == HT_INDIRECTLY_LOST)
      add_to_gauges(HT_INDIRECTLY_LOST_BYTES, HT_INDIRECTLY_LOST_BLOCKS, block);
}

/* Blocks that are not counted pass pointers on, but have no figures. */
static void drop_uncounted_entries(void)
{
   size_t count = 0;
   for (size_t i = 0; i < ht_retention.kept.n; i++)
      if (ht_is_counted(ht_retention.kept.at[i].site))
         ht_retention.kept.at[count++] = ht_retention.kept.at[i];
   ht_retention.kept.n = count;
}

HtLeakTotals ht_mark_blocks(void)
{
   classes = ht_alloc("ht.leaks.classes", ht_leak_blocks_number());
   ht_retention.kept.n = 0;
   find_reachable();
   find_possibly_lost();
   ht_leak_blocks_each(find_indirectly_lost);

   totals = (HtLeakTotals){0};
   for (HtCounter gauge = HT_FIRST_GAUGE; gauge < HT_N_COUNTERS; gauge++)
      if (ht_counters[gauge].feature == HT_LEAK_CHECK)
         ht_gauge_clear(gauge);
   ht_leak_blocks_each(count_block);
   drop_uncounted_entries();

   ht_free(classes);
   ht_free(waiting.at);
   ht_free(met_inside.at);
   ht_free(kept_index.slots);
   waiting = (WaitingList){0};
   met_inside = (typeof(met_inside)){0};
   kept_index = (HtIndex){0};
   return totals;
}
