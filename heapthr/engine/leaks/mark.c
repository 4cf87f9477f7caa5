/* Three passes over the graph of blocks, with one byte of state for each:
 *
 * 1. From the roots, along pointers to a block's start: reachable.
 * 2. From the blocks that pass 1 met only by a pointer to their middle: possibly lost.
 * 3. From each block that is left: indirectly lost. What no other leads to is definitely lost.
 *
 * These read no block more than twice, and the work waits in lists, never on the call stack.
 * keepers.c then finds who keeps what is not lost.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/leaks/mark.h"

#include "engine/host/memory.h"
#include "engine/leaks/blocks.h"
#include "engine/leaks/heuristics.h"
#include "engine/leaks/keepers.h"
#include "engine/leaks/suppressions.h"
#include "engine/model/counters.h"
#include "engine/model/sites.h"

/* A block's class until a pass finds a pointer to it. */
#define UNSEEN HT_DEFINITELY_LOST
/* A block that waits to be read. */
typedef struct {
   uintptr_t address;
   size_t szB;
} Waiting;

static uint8_t* classes; /* an HtLeakClass, by the block's number */
static HT_VECTOR(Waiting) waiting;
static HT_VECTOR(uintptr_t) met_inside;
static HtLeakTotals totals;

/* In passes 2 and 3, the class that spreads, and the block that it must spare. */
static HtLeakClass spreading;
static uintptr_t spared;

static inline bool find_block(uintptr_t pointer, HtBlock* block, uint8_t** class)
{
   size_t number;
   if (pointer < HT_LOWEST_POINTER || !ht_leak_block_around(pointer, block, &number))
      return false;
   *class = &classes[number];
   return true;
}

static void read_waiting_blocks(HtWordsVisitor* visit)
{
   while (waiting.n > 0) {
      const Waiting next = waiting.at[--waiting.n];
      ht_memory_visit(next.address, next.address + next.szB, visit);
   }
}

/*--- Pass 1 ---*/

static inline void reach(uintptr_t pointer)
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
   *ht_push(waiting) = (Waiting){block.address, block.szB};
}

static void reach_from_words(const uintptr_t* words, size_t n_words, uintptr_t address)
{
   for (size_t i = 0; i < n_words; i++)
      reach(words[i]);
}

static void reach_from_register(HtRecordId record, uintptr_t value)
{
   reach(value);
}

static void find_reachable(const HtRootArea* areas, size_t n_areas)
{
   for (const HtRootArea* area = areas; area < areas + n_areas; area++)
      ht_memory_visit(area->start, area->end, reach_from_words);
   ht_memory_each_register(reach_from_register);
   read_waiting_blocks(reach_from_words);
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
   read_waiting_blocks(spread_from_words);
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
   if (ht_suppressions_count(block, class)) {
      totals.suppressed_blocks++;
      totals.suppressed_bytes += block->szB;
      add_to_gauges(HT_SUPPRESSED_BYTES, HT_SUPPRESSED_BLOCKS, block);
      return;
   }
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

HtLeakTotals ht_mark_blocks(void)
{
   classes = ht_alloc("ht.leaks.classes", ht_leak_blocks_number());
   size_t n_areas;
   const HtRootArea* areas = ht_roots_find(&n_areas);
   find_reachable(areas, n_areas);
   find_possibly_lost();
   ht_leak_blocks_each(find_indirectly_lost);

   totals = (HtLeakTotals){0};
   for (HtCounter gauge = HT_FIRST_GAUGE; gauge < HT_N_COUNTERS; gauge++)
      if (ht_counters[gauge].feature == HT_LEAK_CHECK)
         ht_gauge_clear(gauge);
   ht_suppressions_begin_search();
   ht_leak_blocks_each(count_block);
   ht_keepers_find(areas, n_areas, classes);

   ht_free(classes);
   ht_free(waiting.at);
   ht_free(met_inside.at);
   waiting = (typeof(waiting)){0};
   met_inside = (typeof(met_inside)){0};
   return totals;
}
