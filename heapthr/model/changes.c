/* An entry is packed as numbers of seven bits a byte: the gap from the entry before, the length of
 * the rest, a mask of the values that aren't 0, and those values. The length lets a merge copy an
 * entry without unpacking it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "model/changes.h"

enum { LONGEST_NUMBER_szB = 10, LONGEST_VALUES_szB = (HT_N_COUNTERS + 1) * LONGEST_NUMBER_szB };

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

static void append(HtChanges* changes, uint32_t number, const uint8_t* values, size_t szB)
{
   ht_assert(number >= changes->next_number);
   while (changes->packed.room - changes->packed.n < 2 * LONGEST_NUMBER_szB + szB)
      changes->packed.at = ht_vector_grow(changes->packed.at, &changes->packed.room, 1);
   uint8_t* out = changes->packed.at + changes->packed.n;
   out = pack(pack(out, number - changes->next_number), szB);
   for (size_t i = 0; i < szB; i++)
      out[i] = values[i];
   changes->packed.n = (size_t)(out - changes->packed.at) + szB;
   changes->next_number = number + 1;
   changes->count++;
}

void ht_changes_add(HtChanges* changes, const HtChange* change)
{
   uint32_t mask = 0;
   for (int i = 0; i < HT_N_COUNTERS; i++)
      mask |= (uint32_t)(change->values.of[i] != 0) << i;
   uint8_t values[LONGEST_VALUES_szB];
   uint8_t* end = pack(values, mask);
   for (; mask; mask &= mask - 1)
      end = pack(end, change->values.of[__builtin_ctz(mask)]);
   append(changes, change->number, values, (size_t)(end - values));
}

HtChangeReader ht_changes_read(const HtChanges* changes)
{
   return (HtChangeReader){.position = changes->packed.at, .left = changes->count};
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
   return true;
}

void ht_changes_absorb(HtChanges* later, HtChanges* earlier)
{
   HtChanges merged = {0};
   HtChangeReader old = ht_changes_read(earlier), recent = ht_changes_read(later);
   const uint8_t* old_values = step(&old);
   const uint8_t* recent_values = step(&recent);
   while (old_values || recent_values) {
      if (!recent_values || (old_values && old.change.number < recent.change.number)) {
         append(&merged, old.change.number, old_values, (size_t)(old.position - old_values));
         old_values = step(&old);
         continue;
      }
      if (old_values && old.change.number == recent.change.number)
         old_values = step(&old);
      append(&merged, recent.change.number, recent_values,
             (size_t)(recent.position - recent_values));
      recent_values = step(&recent);
   }
   ht_free(earlier->packed.at);
   ht_free(later->packed.at);
   *earlier = (HtChanges){0};
   *later = merged;
}
