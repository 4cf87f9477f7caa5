/* An entry is packed as numbers of seven bits a byte: the gap from the entry before, the length of
 * the rest, a mask of the values that aren't 0, and those values. The length lets a merge copy an
 * entry without unpacking it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/changes.h"

enum { LONGEST_NUMBER_szB = 10, LONGEST_VALUES_szB = (HT_N_COUNTERS + 1) * LONGEST_NUMBER_szB };

/* The list that is being made. All share this room, so that none has to grow. */
static HT_VECTOR(uint8_t) draft;
static uint32_t n_entries, next_number;

static uint8_t* pack(uint8_t* out, uint64_t value)
{
   for (; value >= 0x80; value >>= 7)
      *out++ = (uint8_t)(value | 0x80);
   *out++ = (uint8_t)value;
   return out;
}

static uint64_t unpack(const uint8_t** in)
{
   uint64_t value = 0;
   for (unsigned shift = 0;; shift += 7) {
      uint8_t byte = *(*in)++;
      value |= (uint64_t)(byte & 0x7F) << shift;
      if (byte < 0x80)
         return value;
   }
}

static void append(uint32_t number, const uint8_t* values, size_t szB)
{
   ht_assert(number >= next_number);
   while (draft.room - draft.n < 2 * LONGEST_NUMBER_szB + szB)
      draft.at = ht_vector_grow(draft.at, &draft.room, 1);
   uint8_t* out = pack(pack(draft.at + draft.n, number - next_number), szB);
   for (size_t i = 0; i < szB; i++)
      out[i] = values[i];
   draft.n = (size_t)(out - draft.at) + szB;
   next_number = number + 1;
   n_entries++;
}

/* Frees and freed bytes nearly always follow from other counters, so only their difference from
 * that value is stored. A second call undoes the first. */
static void fold(HtCounts* values)
{
   uint64_t* of = values->of;
   of[HT_FREES] = of[HT_ALLOCS] - of[HT_LIVE_BLOCKS] - of[HT_FREES];
   of[HT_FREED_BYTES] = of[HT_ALLOCATED_BYTES] - of[HT_LIVE_BYTES] - of[HT_FREED_BYTES];
}

void ht_changes_add(const HtChange* change)
{
   HtCounts folded = change->values;
   fold(&folded);
   uint32_t mask = 0;
   for (int i = 0; i < HT_N_COUNTERS; i++)
      mask |= (uint32_t)(folded.of[i] != 0) << i;
   uint8_t values[LONGEST_VALUES_szB];
   uint8_t* end = pack(values, mask);
   for (; mask; mask &= mask - 1)
      end = pack(end, folded.of[__builtin_ctz(mask)]);
   append(change->number, values, (size_t)(end - values));
}

HtChanges ht_changes_finish(void)
{
   if (n_entries == 0)
      return (HtChanges){0};
   const HtChanges changes = {ht_realloc("ht.changes", NULL, draft.n), draft.n, n_entries};
   for (size_t i = 0; i < draft.n; i++)
      changes.packed[i] = draft.at[i];
   draft.n = n_entries = next_number = 0;
   return changes;
}

HtChangeReader ht_changes_read(const HtChanges* changes)
{
   return (HtChangeReader){.position = changes->packed, .left = changes->count};
}

/* Steps to the next entry, and returns its packed values, which end at `position`; or NULL. */
static const uint8_t* step(HtChangeReader* reader)
{
   if (reader->left == 0)
      return NULL;
   reader->left--;
   reader->change.number = reader->next_number + (uint32_t)unpack(&reader->position);
   reader->next_number = reader->change.number + 1;
   size_t szB = (size_t)unpack(&reader->position);
   reader->position += szB;
   return reader->position - szB;
}

bool ht_changes_next(HtChangeReader* reader)
{
   const uint8_t* values = step(reader);
   if (!values)
      return false;
   reader->change.values = (HtCounts){{0}};
   for (uint64_t mask = unpack(&values); mask; mask &= mask - 1)
      reader->change.values.of[__builtin_ctzll(mask)] = unpack(&values);
   fold(&reader->change.values);
   return true;
}

/* Frees a list, and first gives its pages back to the kernel. Lists grow a little as a run goes on,
 * so the next would seldom fit where this one was. */
static void give_back(HtChanges* changes)
{
   const uintptr_t start = (uintptr_t)changes->packed, first = start + -start % HT_LARGEST_PAGE_SZB;
   const uintptr_t end = start + changes->szB - (start + changes->szB) % HT_LARGEST_PAGE_SZB;
   if (first < end)
      ht_discard(first, end - first);
   ht_free(changes->packed);
   *changes = (HtChanges){0};
}

void ht_changes_absorb(HtChanges* later, HtChanges* earlier)
{
   HtChangeReader old = ht_changes_read(earlier), recent = ht_changes_read(later);
   const uint8_t* old_values = step(&old);
   const uint8_t* recent_values = step(&recent);
   while (old_values || recent_values) {
      if (!recent_values || (old_values && old.change.number < recent.change.number)) {
         append(old.change.number, old_values, (size_t)(old.position - old_values));
         old_values = step(&old);
         continue;
      }
      if (old_values && old.change.number == recent.change.number)
         old_values = step(&old);
      append(recent.change.number, recent_values, (size_t)(recent.position - recent_values));
      recent_values = step(&recent);
   }
   give_back(earlier);
   give_back(later);
   *later = ht_changes_finish();
}
