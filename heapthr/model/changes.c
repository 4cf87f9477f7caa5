/* An entry is packed as numbers of seven bits a byte: the gap from the entry before, a mask of the
 * values that aren't 0, and those values.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "model/changes.h"

static void pack(HtChanges* changes, uint64_t value)
{
   for (; value >= 0x80; value >>= 7)
      *ht_push(changes->packed) = (uint8_t)(value | 0x80);
   *ht_push(changes->packed) = (uint8_t)value;
}

static uint64_t unpack(HtChangeReader* reader)
{
   uint64_t value = 0;
   for (unsigned shift = 0;; shift += 7) {
      uint8_t byte = *reader->position++;
      value |= (uint64_t)(byte & 0x7F) << shift;
      if (byte < 0x80)
         return value;
   }
}

void ht_changes_add(HtChanges* changes, const HtChange* change)
{
   ht_assert(change->number >= changes->next_number);
   uint32_t mask = 0;
   for (int i = 0; i < HT_N_COUNTERS; i++)
      mask |= (uint32_t)(change->values.of[i] != 0) << i;
   pack(changes, change->number - changes->next_number);
   pack(changes, mask);
   for (; mask; mask &= mask - 1)
      pack(changes, change->values.of[__builtin_ctz(mask)]);
   changes->next_number = change->number + 1;
   changes->count++;
}

HtChangeReader ht_changes_read(const HtChanges* changes)
{
   return (HtChangeReader){.position = changes->packed.at, .left = changes->count};
}

bool ht_changes_next(HtChangeReader* reader)
{
   if (reader->left == 0)
      return false;
   reader->left--;
   reader->change.number = reader->next_number + (uint32_t)unpack(reader);
   reader->next_number = reader->change.number + 1;
   uint64_t mask = unpack(reader);
   for (int i = 0; i < HT_N_COUNTERS; i++)
      reader->change.values.of[i] = mask >> i & 1 ? unpack(reader) : 0;
   return true;
}

void ht_changes_absorb(HtChanges* later, HtChanges* earlier)
{
   HtChanges merged = {0};
   HtChangeReader old = ht_changes_read(earlier), recent = ht_changes_read(later);
   bool has_old = ht_changes_next(&old), has_recent = ht_changes_next(&recent);
   while (has_old || has_recent) {
      bool take_recent = has_recent && (!has_old || recent.change.number <= old.change.number);
      bool pass_old = has_old && (!has_recent || old.change.number <= recent.change.number);
      ht_changes_add(&merged, take_recent ? &recent.change : &old.change);
      if (take_recent)
         has_recent = ht_changes_next(&recent);
      if (pass_old)
         has_old = ht_changes_next(&old);
   }
   ht_free(earlier->packed.at);
   ht_free(later->packed.at);
   *earlier = (HtChanges){0};
   *later = merged;
}
