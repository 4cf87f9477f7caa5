/* A splay tree, because pools and mappings are mostly used in order of address. Ranges with one
 * start are ordered by where their records lie, so every key is unique.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/ranges.h"

enum { BELOW, ABOVE };

typedef struct {
   uintptr_t start;
   uintptr_t record; /* 0 for any */
} Key;

static inline Key key_of(const HtRange* range)
{
   return (Key){range->start, (uintptr_t)range};
}

static inline bool matches(Key key, const HtRange* range)
{
   return key.start == range->start && (!key.record || key.record == (uintptr_t)range);
}

static inline int side_of(Key key, const HtRange* range)
{
   return key.start != range->start ? key.start > range->start : key.record > (uintptr_t)range;
}

/* Rearranges a tree that isn't empty. Its new root is the range with this key, or else one of the
 * key's two neighbours. */
static HtRange* splay(HtRange* root, Key key)
{
   /* What the descent has passed on each side, and where the next such range goes. */
   HtRange* passed[2];
   HtRange** hook[2] = {&passed[BELOW], &passed[ABOVE]};
   while (!matches(key, root)) {
      const int side = side_of(key, root);
      HtRange* next = root->child[side];
      if (next && !matches(key, next) && side_of(key, next) == side) {
         root->child[side] = next->child[!side];
         next->child[!side] = root;
         root = next;
         next = root->child[side];
      }
      if (!next)
         break;
      *hook[!side] = root;
      hook[!side] = &root->child[side];
      root = next;
   }
   for (int side = BELOW; side <= ABOVE; side++) {
      *hook[side] = root->child[side];
      root->child[side] = passed[side];
   }
   return root;
}

void ht_ranges_add(HtRanges* set, HtRange* range)
{
   range->child[BELOW] = range->child[ABOVE] = NULL;
   if (set->root) {
      HtRange* neighbour = splay(set->root, key_of(range));
      const int side = side_of(key_of(range), neighbour);
      range->child[side] = neighbour->child[side];
      range->child[!side] = neighbour;
      neighbour->child[side] = NULL;
   }
   set->root = range;
   set->szB += range->szB;
}

void ht_ranges_remove(HtRanges* set, HtRange* range)
{
   const HtRange* found = splay(set->root, key_of(range));
   ht_assert(found == range);
   set->root = range->child[ABOVE];
   if (range->child[BELOW]) {
      set->root = splay(range->child[BELOW], key_of(range));
      set->root->child[ABOVE] = range->child[ABOVE];
   }
   set->szB -= range->szB;
}

/* A range that starts at `address`, or else the nearest that starts on this side of it. */
static HtRange* nearest(HtRanges* set, uintptr_t address, int side)
{
   const Key key = {address, 0};
   if (!set->root)
      return NULL;
   HtRange* root = set->root = splay(set->root, key);
   if (matches(key, root) || side_of(key, root) != side)
      return root;
   if (root->child[side])
      root->child[side] = splay(root->child[side], key);
   return root->child[side];
}

HtRange* ht_ranges_at(HtRanges* set, uintptr_t address)
{
   if (set->root)
      set->root = splay(set->root, (Key){address, 0});
   return set->root && set->root->start == address ? set->root : NULL;
}

HtRange* ht_ranges_from(HtRanges* set, uintptr_t address)
{
   return nearest(set, address, ABOVE);
}

HtRange* ht_ranges_up_to(HtRanges* set, uintptr_t address)
{
   return nearest(set, address, BELOW);
}

HtRange* ht_ranges_first_in(HtRanges* set, uintptr_t start, uintptr_t end)
{
   if (start >= end)
      return NULL;
   HtRange* range = nearest(set, start, BELOW);
   if (!range || ht_range_end(range) <= start)
      range = nearest(set, start, ABOVE);
   return range && range->start < end ? range : NULL;
}
