/* One walk over the blocks whose classes are known. It goes breadth first, for one kind of root
 * after another, so that a block belongs to the nearest root of the first kind. A reachable block
 * is entered only by a pointer that made it reachable; a possibly lost one by any.
 *
 * Under an interpreter that would mislead. CPython's references point into the middle of a block,
 * and what points to the start is the garbage collector's circular list of all containers, which
 * keeps nothing alive. So there any pointer counts, and that list's links (`ring_links`) are
 * followed last. A word that points past any object's header may be a mere number, so those
 * (`far_links`) come just before them. A dead object that waits on a free list keeps its old
 * pointers, and lies near a root, so links to such objects (`dead_links`) come before those.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/leaks/keepers.h"

#include "engine/host/memory.h"
#include "engine/host/symbols.h"
#include "engine/leaks/blocks.h"
#include "engine/leaks/heuristics.h"
#include "engine/leaks/mark.h"
#include "engine/leaks/suppressions.h"
#include "engine/leaks/ways.h"
#include "engine/model/scripts.h"
#include "engine/model/sites.h"
#include "engine/model/threads.h"

/* The class that a block gets once its root is known, so that the walk skips it from then on. */
#define PLACED HT_DEFINITELY_LOST

/* Past this many entries, a new one has no way. */
enum { MOST_ENTRIES = 1 << 20 };

/* What is being read: a root's area, or else a block with its entry. */
typedef struct {
   const HtRootArea* area;
   uintptr_t address;
   size_t szB;
   uint32_t entry;
} Holder;

typedef struct {
   Holder holder;
   uintptr_t pointer, where;
} Link;

typedef HT_VECTOR(Holder) Holders;
typedef HT_VECTOR(Link) Links;

static uint8_t* classes;
static bool interpreted;
static Holder holder;
static Holders waiting, level;
static Links dead_links, far_links, ring_links;
static HtKeptTable entries;
static HtIndex entry_index;

static uint32_t entry_like(HtKeptTable* table, HtKept wanted)
{
   const uint32_t hash = ht_hash((uint64_t)wanted.site << 32 | wanted.place.root,
                                 (uint64_t)wanted.via << 32 | wanted.place.way);
   for (HtProbe probe = ht_index_probe(&entry_index, hash); ht_index_next(&probe);) {
      const HtKept* known = &table->at[probe.number];
      if (known->site == wanted.site && known->via == wanted.via &&
          known->possibly_lost == wanted.possibly_lost && known->place.root == wanted.place.root &&
          known->place.way == wanted.place.way && known->place.gap == wanted.place.gap)
         return probe.number;
   }
   wanted.blocks = wanted.bytes = 0;
   ht_index_add(&entry_index, hash, table->n);
   *ht_push(*table) = wanted;
   return table->n - 1;
}

/* Sites that differ only by size are one site to the user. */
static HtSiteId via_below(const HtKept* parent, HtSiteId site)
{
   const HtSite *above = ht_site(parent->site), *own = ht_site(site);
   const bool is_alike =
      above->stack == own->stack && above->record == own->record && above->tag == own->tag;
   return is_alike || !ht_is_counted(parent->site) ? parent->via : parent->site;
}

static uint32_t entry_of(const HtBlock* block, bool possibly_lost, uintptr_t where)
{
   HtKept wanted = {.site = block->site, .via = HT_NONE, .possibly_lost = possibly_lost};
   uint64_t offset = where - holder.address;
   if (holder.area) {
      wanted.place = (HtWayPlace){ht_root_at(holder.area, where, &offset), HT_NONE, .gap = false};
   } else {
      const HtKept* parent = &entries.at[holder.entry];
      if (parent->site == block->site && parent->possibly_lost == possibly_lost &&
          block->szB == holder.szB)
         return holder.entry;
      wanted.via = via_below(parent, block->site);
      wanted.place = parent->place;
   }
   if (entries.n >= MOST_ENTRIES)
      wanted.place = (HtWayPlace){wanted.place.root, HT_NONE, .gap = true};
   ht_ways_step(&wanted.place, offset, block);
   return entry_like(&entries, wanted);
}

/* Whether `where` and `pointer` are a `next` and `previous` pair's two ends. CPython keeps flags in
 * the low bits of `previous`. */
static bool is_ring_link(uintptr_t pointer, uintptr_t where)
{
   const uintptr_t flags = 3;
   uintptr_t links[2];
   return ht_memory_read(links, pointer & ~flags, sizeof links) &&
          ((links[1] & ~flags) == where || links[0] == where - sizeof where);
}

static bool is_past_header(const HtBlock* block, uintptr_t pointer)
{
   enum { LARGEST_HEADER_szB = 64 };
   return pointer - block->address > LARGEST_HEADER_szB || pointer % sizeof pointer != 0;
}

/* An object starts with its reference count. On a free list that is 0, or in CPython 3.14 the next
 * object there. Only small objects are kept so; a set's table, which may also start with 0, is
 * larger. */
static bool looks_dead(const HtBlock* block, uintptr_t pointer)
{
   enum { SMALLEST_SET_TABLE_szB = 512 };
   uintptr_t count;
   if (block->szB >= SMALLEST_SET_TABLE_szB || !ht_memory_read(&count, pointer, sizeof count))
      return false;
   HtBlock next;
   size_t number;
   return count == 0 ||
          (count >= HT_LOWEST_POINTER && ht_leak_block_around(count, &next, &number) &&
           next.szB == block->szB && count - next.address == pointer - block->address);
}

/* Where a link waits that may mislead under an interpreter, or NULL. */
static Links* postponed_to(const HtBlock* block, uintptr_t pointer, uintptr_t where)
{
   if (is_ring_link(pointer, where))
      return &ring_links;
   if (is_past_header(block, pointer))
      return &far_links;
   return looks_dead(block, pointer) ? &dead_links : NULL;
}

static bool makes_reachable(const HtBlock* block, uintptr_t pointer)
{
   return (holder.area || !entries.at[holder.entry].possibly_lost) &&
          (pointer == block->address || ht_is_inner_handle(block, pointer));
}

static inline void follow(uintptr_t pointer, uintptr_t where, bool at_once)
{
   HtBlock block;
   size_t number;
   if (!ht_leak_block_around(pointer, &block, &number))
      return;
   const HtLeakClass found = classes[number];
   if (found != HT_POSSIBLY_LOST &&
       !(found == HT_REACHABLE && (interpreted || makes_reachable(&block, pointer))))
      return;
   Links* postponed = interpreted && !at_once ? postponed_to(&block, pointer, where) : NULL;
   if (postponed) {
      *ht_push(*postponed) = (Link){holder, pointer, where};
      return;
   }
   classes[number] = PLACED;
   const uint32_t entry = entry_of(&block, found == HT_POSSIBLY_LOST, where);
   entries.at[entry].blocks++;
   entries.at[entry].bytes += block.szB;
   *ht_push(waiting) = (Holder){NULL, block.address, block.szB, entry};
}

static void follow_words(const uintptr_t* words, size_t n_words, uintptr_t address)
{
   for (size_t i = 0; i < n_words; i++)
      if (words[i] >= HT_LOWEST_POINTER)
         follow(words[i], address + i * sizeof *words, false);
}

static void follow_register(HtRecordId record, uintptr_t value)
{
   const HtRootArea area = {.kind = HT_ROOT_STACK, .record = record};
   holder = (Holder){.area = &area};
   follow(value, 0, true);
   holder.area = NULL;
}

static void read_waiting_blocks(void)
{
   while (waiting.n > 0) {
      const Holders emptied = level;
      level = waiting;
      waiting = emptied;
      for (size_t i = 0; i < level.n; i++) {
         holder = level.at[i];
         ht_memory_visit(holder.address, holder.address + holder.szB, follow_words);
      }
      level.n = 0;
   }
}

/* What an ended thread has left behind is mostly stale, so it comes after all kinds of root. */
static uint32_t turn_of(const HtRootArea* area)
{
   const bool has_ended = area->record != HT_NONE && ht_record(area->record)->n_running == 0;
   return has_ended ? HT_N_ROOT_KINDS + area->kind : area->kind;
}

static void walk(const HtRootArea* areas, size_t n_areas)
{
   for (uint32_t turn = 0; turn < 2 * HT_N_ROOT_KINDS; turn++) {
      for (const HtRootArea* area = areas; area < areas + n_areas; area++) {
         holder = (Holder){.area = area};
         if (turn_of(area) == turn)
            ht_memory_visit(area->start, area->end, follow_words);
      }
      if (turn == HT_ROOT_STACK)
         ht_memory_each_register(follow_register);
      read_waiting_blocks();
   }
   for (size_t dead = 0, far = 0, ring = 0;
        dead < dead_links.n || far < far_links.n || ring < ring_links.n;) {
      const Link link = dead < dead_links.n ? dead_links.at[dead++]
                        : far < far_links.n ? far_links.at[far++]
                                            : ring_links.at[ring++];
      holder = link.holder;
      follow(link.pointer, link.where, true);
      read_waiting_blocks();
   }
}

static void forget_entry_index(void)
{
   ht_free(entry_index.slots);
   entry_index = (HtIndex){0};
}

/* Blocks that are suppressed or not counted pass pointers on, but have no figures. */
static bool has_figures(const HtKept* entry)
{
   return ht_is_counted(entry->site) &&
          !ht_is_suppressed(entry->site, entry->possibly_lost ? HT_POSSIBLY_LOST : HT_REACHABLE);
}

static void store(HtSearch* search)
{
   for (size_t i = 0; i < entries.n; i++)
      if (has_figures(&entries.at[i]))
         ht_ways_weigh(entries.at[i].place, entries.at[i].bytes);
   search->ways.n = search->kept.n = 0;
   ht_ways_store(&search->ways);
   forget_entry_index();
   for (size_t i = 0; i < entries.n; i++) {
      HtKept entry = entries.at[i];
      if (!has_figures(&entry))
         continue;
      entry.place = ht_ways_stored(entry.place);
      const uint32_t stored = entry_like(&search->kept, entry);
      search->kept.at[stored].blocks += entry.blocks;
      search->kept.at[stored].bytes += entry.bytes;
   }
}

void ht_keepers_find(const HtRootArea* areas, size_t n_areas, uint8_t* block_classes)
{
   classes = block_classes;
   interpreted = ht_is_script_function(1);
   walk(areas, n_areas);
   store(&ht_retention.latest);

   ht_ways_forget();
   forget_entry_index();
   ht_free(waiting.at);
   ht_free(level.at);
   ht_free(dead_links.at);
   ht_free(far_links.at);
   ht_free(ring_links.at);
   ht_free(entries.at);
   waiting = level = (Holders){0};
   dead_links = far_links = ring_links = (Links){0};
   entries = (HtKeptTable){0};
}
