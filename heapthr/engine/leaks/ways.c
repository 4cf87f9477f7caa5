/* For each holder and kind of block there is one way with ANY_OFFSET, which counts the offsets that
 * have a way of their own, and takes the blocks of all later ones. Once it has taken any, the
 * earlier offsets are merged into it at the end.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/leaks/ways.h"

#include "engine/frames/filters.h"
#include "engine/host/symbols.h"
#include "engine/model/sites.h"

enum { MOST_STEPS = 16, MOST_OFFSETS = 16, MOST_WAYS = 1 << 19, MOST_STORED_UNPRUNED = 1 << 14 };

/* Past MOST_STORED_UNPRUNED ways, one is stored only if it leads to 1 / LEAST_SHARE of the
 * bytes. */
enum { LEAST_SHARE = 4096 };

#define ANY_OFFSET (HT_NO_OFFSET - 1)

typedef struct {
   uint32_t up, root;
   HtStack stack;
   uint32_t script_stack;
   uint64_t offset;
} Key;

typedef struct {
   Key key;
   HtWay shown;        /* but for `up` */
   uintptr_t call;     /* the address that called the allocator */
   uint32_t depth;     /* 1 for what a root points to */
   uint32_t n_offsets; /* with ANY_OFFSET: over MOST_OFFSETS once it has taken blocks */
   uint32_t merged;    /* the way that stands for this one in the end */
   uint32_t stored;    /* its row in the stored table, or its nearest stored holder's, or HT_NONE */
   bool is_stored;
   uint64_t weight;
} Way;

static HT_VECTOR(Way) ways;
static HtIndex by_key;
static uintptr_t* calls; /* by stack; 0 until it is known */

static uint32_t hash_of(const Key* key)
{
   return ht_hash((uint64_t)key->up << 32 | key->stack,
                  key->offset * 31 + ((uint64_t)key->root << 32 | key->script_stack));
}

static uint32_t find(const Key* key)
{
   for (HtProbe probe = ht_index_probe(&by_key, hash_of(key)); ht_index_next(&probe);)
      if (ht_memcmp(&ways.at[probe.number].key, key, sizeof *key) == 0)
         return probe.number;
   return HT_NONE;
}

static uint32_t find_or_add(Way way, uint64_t offset)
{
   way.key.offset = offset;
   const uint32_t found = find(&way.key);
   if (found != HT_NONE)
      return found;
   way.merged = ways.n;
   ht_index_add(&by_key, hash_of(&way.key), ways.n);
   *ht_push(ways) = way;
   return way.merged;
}

/* A list's nodes may come from many stacks, but from one call and in one size. */
static bool is_same_kind(const Way* a, const Way* b)
{
   return a->key.script_stack == b->key.script_stack &&
          (a->key.stack == b->key.stack ||
           (a->call == b->call && a->shown.block_szB == b->shown.block_szB));
}

/* HT_NONE if there is no room for it. */
static uint32_t way_for(const Way* wanted)
{
   for (uint32_t earlier = wanted->key.up; earlier != HT_NONE; earlier = ways.at[earlier].key.up)
      if (is_same_kind(&ways.at[earlier], wanted))
         return earlier;
   const uint32_t known = find(&wanted->key);
   if (known != HT_NONE || wanted->depth > MOST_STEPS)
      return known;
   if (ways.n >= MOST_WAYS) {
      Key any = wanted->key;
      any.offset = ANY_OFFSET;
      const uint32_t shared = find(&any);
      return shared != HT_NONE && ways.at[shared].n_offsets > MOST_OFFSETS ? shared : HT_NONE;
   }
   const uint32_t shared = find_or_add(*wanted, ANY_OFFSET);
   if (ways.at[shared].n_offsets > MOST_OFFSETS || ++ways.at[shared].n_offsets > MOST_OFFSETS)
      return shared;
   return find_or_add(*wanted, wanted->key.offset);
}

static void note_size(Way* way, uint64_t szB)
{
   if (way->shown.block_szB != szB)
      way->shown.block_szB = 0;
}

/* A stack may begin within operator new, which would make all C++ blocks of one size alike. */
static uintptr_t call_of(HtStack stack)
{
   if (!calls)
      calls = ht_alloc("ht.leaks.calls", ht_stack_count() * sizeof *calls);
   if (!calls[stack]) {
      const HtStackFrames frames = ht_stack_frames(stack);
      uint32_t i = 0;
      while (i + 1 < frames.n_ips &&
             ht_is_allocator_function(ht_symbols_function_at(frames.epoch, frames.ips[i])))
         i++;
      calls[stack] = frames.n_ips > 0 ? frames.ips[i] : 0;
   }
   return calls[stack];
}

void ht_ways_step(HtWayPlace* place, uint64_t offset, const HtBlock* block)
{
   if (place->gap)
      return;
   const HtSite* site = ht_site(block->site);
   const Way wanted = {
      .key = {place->way, place->root, site->stack, ht_tag_parts(site->tag).script_stack, offset},
      .shown = {.site = block->site, .block_szB = block->szB, .offset = offset},
      .call = call_of(site->stack),
      .depth = place->way == HT_NONE ? 1 : ways.at[place->way].depth + 1};
   const uint32_t way = way_for(&wanted);
   place->gap = way == HT_NONE;
   if (!place->gap) {
      place->way = way;
      note_size(&ways.at[way], block->szB);
   }
}

/*--- The end of a search ---*/

void ht_ways_weigh(HtWayPlace place, uint64_t bytes)
{
   if (place.way != HT_NONE)
      ways.at[place.way].weight += bytes + 1; /* so that empty blocks count */
}

static bool is_one_of_many(Key key)
{
   key.offset = ANY_OFFSET;
   const uint32_t shared = find(&key);
   return shared != HT_NONE && ways.at[shared].n_offsets > MOST_OFFSETS;
}

/* A holder always has a lower number than what it holds, so it is merged first. */
static void merge_arrays(void)
{
   for (uint32_t i = 0, n = ways.n; i < n; i++) {
      Way way = ways.at[i];
      const uint64_t weight = way.weight;
      bool many = is_one_of_many(way.key);
      way.key.up = way.key.up == HT_NONE ? HT_NONE : ways.at[way.key.up].merged;
      many |= is_one_of_many(way.key);
      way.weight = ways.at[i].weight = 0;
      const uint32_t merged = find_or_add(way, many ? ANY_OFFSET : way.key.offset);
      ways.at[i].merged = merged;
      ways.at[merged].weight += weight;
      note_size(&ways.at[merged], way.shown.block_szB);
   }
}

/* Adds each way's weight to its holder's, and returns the least that a stored way must have. */
static uint64_t sum_weights(void)
{
   uint64_t total = 0;
   size_t n_used = 0;
   for (const Way* way = ways.at + ways.n; way-- > ways.at;) {
      *(way->key.up == HT_NONE ? &total : &ways.at[way->key.up].weight) += way->weight;
      n_used += way->weight > 0;
   }
   return n_used > MOST_STORED_UNPRUNED ? total / LEAST_SHARE : 1;
}

void ht_ways_store(HtWayTable* table)
{
   if (ways.n == 0)
      return;
   merge_arrays();
   const uint64_t least = sum_weights();
   for (Way* way = ways.at; way < ways.at + ways.n; way++) {
      way->stored = way->shown.up = way->key.up == HT_NONE ? HT_NONE : ways.at[way->key.up].stored;
      way->is_stored = way->weight >= least;
      if (way->is_stored) {
         way->stored = table->n;
         way->shown.many = way->key.offset == ANY_OFFSET;
         *ht_push(*table) = way->shown;
      }
   }
}

HtWayPlace ht_ways_stored(HtWayPlace place)
{
   if (place.way == HT_NONE)
      return place;
   const Way* way = &ways.at[ways.at[place.way].merged];
   return (HtWayPlace){place.root, way->stored, place.gap || !way->is_stored};
}

void ht_ways_forget(void)
{
   ht_free(ways.at);
   ht_free(by_key.slots);
   ht_free(calls);
   calls = NULL;
   ways = (typeof(ways)){0};
   by_key = (HtIndex){0};
}
