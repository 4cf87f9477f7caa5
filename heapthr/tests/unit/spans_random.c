/* ht_sort_spans against qsort, on addresses that are spread evenly, in clumps, or not at all.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/symbols/spans.h"

#include <stdio.h>

static uint64_t random_below_bit(unsigned bit)
{
   const uint64_t word = (uint64_t)random() << 42 ^ (uint64_t)random() << 21 ^ (uint64_t)random();
   return bit == 0 ? 0 : word >> (64 - bit);
}

/* A span's number is its place before the sort. */
static void check(size_t n, unsigned bits, bool has_outliers)
{
   HtAddressSpans spans = {0}, given = {0};
   for (size_t i = 0; i < n; i++) {
      const uint64_t start = has_outliers && i % 50 == 1 ? UINT64_MAX - 9 : random_below_bit(bits);
      const HtAddressSpan span = {start, start + random_below_bit(3), .number = i};
      *ht_push(spans) = span;
      *ht_push(given) = span;
   }
   ht_sort_spans(&spans);
   ht_assert(spans.n == n);
   for (size_t i = 0; i < n; i++)
      ht_assert(ht_compare_spans(&spans.at[i], &given.at[spans.at[i].number]) == 0);
   ht_sort(given.at, n, sizeof *given.at, ht_compare_spans);
   for (size_t i = 0; i < n; i++)
      ht_assert(ht_compare_spans(&spans.at[i], &given.at[i]) == 0);
   ht_free(spans.at);
   ht_free(given.at);
}

int main(void)
{
   for (size_t n = 0; n < 1500; n += 1 + n / 4)
      for (unsigned bits = 0; bits <= 64; bits += 4) {
         check(n, bits, false);
         check(n, bits, true);
      }
   puts("as qsort");
   return 0;
}
