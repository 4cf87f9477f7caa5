/* Ranges of addresses that each stand for a symbol, a function or a compilation unit.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_SYMBOLS_SPANS_H
#define HT_COLLECTOR_SYMBOLS_SPANS_H

#include "engine/model/containers.h"

#include <stdlib.h>

typedef struct {
   uint64_t start, end;
   union {
      const char* name;
      uint64_t number;
   };
} HtAddressSpan;

typedef HT_VECTOR(HtAddressSpan) HtAddressSpans;

static inline int ht_compare_spans(const void* a, const void* b)
{
   const HtAddressSpan *first = a, *second = b;
   if (first->start != second->start)
      return first->start < second->start ? -1 : 1;
   return (first->end < second->end) - (first->end > second->end);
}

/* By start, and the longer first. */
void ht_sort_spans(HtAddressSpans* spans);

/* The innermost of the sorted spans around an address, or NULL. A span that holds very many others
 * may be missed. */
static inline const HtAddressSpan* ht_span_around(const HtAddressSpans* spans, uint64_t address)
{
   enum { MOST_NESTED = 16 };
   size_t low = 0;
   for (size_t high = spans->n; low < high;) {
      const size_t middle = low + (high - low) / 2;
      if (spans->at[middle].start <= address)
         low = middle + 1;
      else
         high = middle;
   }
   for (size_t back = 1; back <= HT_MIN(low, MOST_NESTED); back++)
      if (address < spans->at[low - back].end)
         return &spans->at[low - back];
   return NULL;
}

#endif
