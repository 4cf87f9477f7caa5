/* Code is spread rather evenly over its addresses. So spans are first dealt into buckets by their
 * start, and each sort has only a few, which is several times quicker than all at once.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/symbols/spans.h"

void ht_sort_spans(HtAddressSpans* spans)
{
   const size_t n = spans->n;
   if (n < 2)
      return;
   uint64_t lowest = UINT64_MAX, highest = 0;
   for (size_t i = 0; i < n; i++) {
      lowest = HT_MIN(lowest, spans->at[i].start);
      highest = HT_MAX(highest, spans->at[i].start);
   }
   unsigned shift = 0; /* there are at most n buckets */
   while ((highest - lowest) >> shift >= n)
      shift++;

   size_t* next = ht_alloc("ht.symbols.buckets", (n + 1) * sizeof *next); /* a place, by bucket */
   for (size_t i = 0; i < n; i++)
      next[((spans->at[i].start - lowest) >> shift) + 1]++;
   for (size_t bucket = 1; bucket < n; bucket++)
      next[bucket] += next[bucket - 1];
   HtAddressSpan* dealt = ht_alloc("ht.symbols.spans", n * sizeof *dealt);
   for (size_t i = 0; i < n; i++)
      dealt[next[(spans->at[i].start - lowest) >> shift]++] = spans->at[i];

   for (size_t bucket = 0, first = 0; first < n; first = next[bucket++])
      if (next[bucket] - first > 1)
         ht_sort(&dealt[first], next[bucket] - first, sizeof *dealt, ht_compare_spans);
   ht_free(next);
   ht_free(spans->at);
   *spans = (HtAddressSpans){dealt, n, n};
}
