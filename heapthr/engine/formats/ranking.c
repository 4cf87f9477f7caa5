/* Of rows with equal peaks, the older comes first.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/formats/ranking.h"

#include "pub_tool_libcbase.h"

static Int compare_rows(const void* left, const void* right)
{
   const HtRow *a = ht_row(*(const uint32_t*)left), *b = ht_row(*(const uint32_t*)right);
   if (a->peak_bytes != b->peak_bytes)
      return a->peak_bytes > b->peak_bytes ? -1 : 1;
   return a->index < b->index ? -1 : a->index > b->index;
}

uint32_t* ht_rows_by_peak(void)
{
   uint32_t* rows = ht_alloc("ht.ranking", ht_row_count() * sizeof *rows);
   for (uint32_t row = 0; row < ht_row_count(); row++)
      rows[row] = row;
   VG_(ssort)(rows, ht_row_count(), sizeof *rows, compare_rows);
   return rows;
}
