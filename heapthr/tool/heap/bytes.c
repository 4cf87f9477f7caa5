/* Works a page's worth at a time, and writes only the stretches that differ from what is wanted.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/heap/bytes.h"

#include "tool/heap/pages.h"

typedef uint64_t Unit __attribute__((vector_size(HT_BYTES_UNIT), may_alias));

#define STRETCH_UNITS (4096 / sizeof(Unit))
/* Whole pieces of this size are left to the kernel, as glibc leaves its largest blocks. */
#define PIECE_SZB ((size_t)16 << 20)

static size_t units_in(size_t szB)
{
   return (szB + sizeof(Unit) - 1) / sizeof(Unit);
}

static bool stretch_is_zero(const Unit* units)
{
   for (size_t i = 0; i < STRETCH_UNITS; i += 4) {
      Unit any = units[i] | units[i + 1] | units[i + 2] | units[i + 3];
      if (any[0] | any[1])
         return false;
   }
   return true;
}

static void clear_units(Unit* units, size_t count)
{
   for (size_t i = 0; i < count; i++)
      units[i] = (Unit){0, 0};
}

static void copy_units(Unit* to, const Unit* from, size_t count)
{
   for (size_t i = 0; i < count; i++)
      to[i] = from[i];
}

void ht_bytes_clear(uintptr_t start, size_t szB)
{
   if (HT_UNLIKELY(szB >= 2 * PIECE_SZB)) {
      ht_discard(start, szB - szB % PIECE_SZB);
      start += szB - szB % PIECE_SZB;
      szB %= PIECE_SZB;
   }
   Unit* units = (Unit*)start;
   size_t left = units_in(szB);
   for (; left >= STRETCH_UNITS; left -= STRETCH_UNITS, units += STRETCH_UNITS)
      if (!stretch_is_zero(units))
         clear_units(units, STRETCH_UNITS);
   clear_units(units, left);
}

void ht_bytes_clear_exactly(uintptr_t start, size_t szB)
{
   const uintptr_t end = start + szB;
   for (; start % sizeof(Unit) != 0; start++)
      *(uint8_t*)start = 0;
   const uintptr_t page = start + -start % HT_LARGEST_PAGE_SZB;
   if (start < end)
      ht_bytes_clear(start, (page < end ? page : end) - start);
   if (page < end)
      ht_bytes_clear(page, end - page);
}

static void copy(uintptr_t to, uintptr_t from, size_t szB)
{
   Unit* target = (Unit*)to;
   const Unit* source = (const Unit*)from;
   size_t left = units_in(szB);
   for (; left >= STRETCH_UNITS; left -= STRETCH_UNITS) {
      if (!stretch_is_zero(source) || !stretch_is_zero(target))
         copy_units(target, source, STRETCH_UNITS);
      target += STRETCH_UNITS;
      source += STRETCH_UNITS;
   }
   copy_units(target, source, left);
}

void ht_bytes_move(uintptr_t to, uintptr_t from, size_t szB)
{
   /* So that a huge block is never in memory twice. */
   for (; szB >= 2 * PIECE_SZB; szB -= PIECE_SZB, to += PIECE_SZB, from += PIECE_SZB) {
      copy(to, from, PIECE_SZB);
      ht_discard(from, PIECE_SZB);
   }
   copy(to, from, szB);
}
