/* Growth and search for the containers of containers.h.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/containers.h"

void* ht_vector_grow(void* elements, size_t* room, size_t element_szB)
{
   *room += *room / 2 + 4;
   return ht_realloc("ht.vector", elements, *room * element_szB);
}

static void place(HtIndex* index, HtIndexSlot slot)
{
   uint32_t position = slot.hash;
   while (index->slots[position & index->mask].number_plus_1 != 0)
      position++;
   index->slots[position & index->mask] = slot;
}

static void widen(HtIndex* index)
{
   HtIndex old = *index;
   index->mask = old.slots ? old.mask * 2 + 1 : 63;
   index->slots = ht_alloc("ht.index", ((size_t)index->mask + 1) * sizeof(HtIndexSlot));
   if (!old.slots)
      return;
   for (size_t i = 0; i <= old.mask; i++)
      if (old.slots[i].number_plus_1 != 0)
         place(index, old.slots[i]);
   ht_free(old.slots);
}

void ht_index_add(HtIndex* index, uint32_t hash, uint32_t number)
{
   if (index->used++ >= index->mask / 8 * 5)
      widen(index);
   place(index, (HtIndexSlot){hash, number + 1});
}

void ht_marks_admit(HtMarks* marks, uint32_t number)
{
   while (marks->n <= number / 64)
      *ht_push(*marks) = 0;
}

bool ht_marks_take(HtMarks* marks, uint32_t* number)
{
   uint64_t wanted = ~(uint64_t)0 << *number % 64;
   for (size_t word = *number / 64; word < marks->n; word++, wanted = ~(uint64_t)0) {
      if (marks->at[word] & wanted) {
         unsigned bit = (unsigned)__builtin_ctzll(marks->at[word] & wanted);
         marks->at[word] &= ~((uint64_t)1 << bit);
         *number = (uint32_t)(word * 64 + bit);
         return true;
      }
   }
   return false;
}
