/* The three containers that the model is made of. Each is empty when zeroed.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_MODEL_CONTAINERS_H
#define HT_MODEL_CONTAINERS_H

#include "engine/host/port.h"

/* In place of the number of an element: no element. */
#define HT_NONE UINT32_MAX

/* A growing array. A push may move its elements. */
#define HT_VECTOR(Element) \
   struct {                \
      Element* at;         \
      size_t n, room;      \
   }

/* Adds an element, which is not cleared, and gives its address. */
#define ht_push(vector)                                                                         \
   ((vector).n == (vector).room                                                                 \
       ? (void)((vector).at = ht_vector_grow((vector).at, &(vector).room, sizeof *(vector).at)) \
       : (void)0,                                                                               \
    &(vector).at[(vector).n++])

void* ht_vector_grow(void* elements, size_t* room, size_t element_szB);

/* A hash index over elements that live elsewhere and have numbers. It yields the numbers whose hash
 * matches, and the caller compares the keys:
 *
 *    for (HtProbe probe = ht_index_probe(&index, hash); ht_index_next(&probe);)
 *       if (matches(probe.number)) ...
 */
typedef struct {
   uint32_t hash;
   uint32_t number_plus_1; /* 0 in an empty slot */
} HtIndexSlot;

typedef struct {
   HtIndexSlot* slots;
   uint32_t mask, used;
} HtIndex;

typedef struct {
   const HtIndex* index;
   uint32_t hash, position, number;
} HtProbe;

static inline uint32_t ht_hash(uint64_t a, uint64_t b)
{
   uint64_t mixed = a * 0x9E3779B97F4A7C15u + b * 0xC2B2AE3D27D4EB4Fu;
   return (uint32_t)(((mixed ^ (mixed >> 32)) * 0x9E3779B97F4A7C15u) >> 32);
}

static inline HtProbe ht_index_probe(const HtIndex* index, uint32_t hash)
{
   return (HtProbe){.index = index, .hash = hash, .position = hash};
}

HT_PREFETCHER ht_index_prefetch(const HtIndex* index, uint32_t hash)
{
   if (HT_LIKELY(index->slots != NULL))
      __builtin_prefetch(&index->slots[hash & index->mask]);
}

static inline bool ht_index_next(HtProbe* probe)
{
   const HtIndex* index = probe->index;
   while (HT_LIKELY(index->slots != NULL)) {
      HtIndexSlot slot = index->slots[probe->position++ & index->mask];
      if (slot.number_plus_1 == 0)
         break;
      if (slot.hash == probe->hash) {
         probe->number = slot.number_plus_1 - 1;
         return true;
      }
   }
   return false;
}

void ht_index_add(HtIndex* index, uint32_t hash, uint32_t number);

/* A set of small numbers, which gives them back in order. */
typedef HT_VECTOR(uint64_t) HtMarks;

/* Makes room for `number`. Call this before ht_mark. */
void ht_marks_admit(HtMarks* marks, uint32_t number);

static inline bool ht_is_marked(const HtMarks* marks, uint32_t number)
{
   return number / 64 < marks->n && marks->at[number / 64] >> number % 64 & 1;
}

static inline void ht_mark(HtMarks* marks, uint32_t number)
{
   marks->at[number / 64] |= (uint64_t)1 << number % 64;
}

/* Removes the lowest number that is at least `*number`, and stores it there. false if none is. */
bool ht_marks_take(HtMarks* marks, uint32_t* number);

#endif
