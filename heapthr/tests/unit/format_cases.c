/* The engine's formatter against printf, and its globs against their rule.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "engine/base/format.h"

#include <stdio.h>

#define AS_PRINTF(...)                                                              \
   do {                                                                             \
      char wanted[100], got[100];                                                   \
      snprintf(wanted, sizeof wanted, __VA_ARGS__);                                 \
      ht_assert(ht_format_into(got, sizeof got, __VA_ARGS__) == ht_strlen(wanted)); \
      ht_assert(ht_streq(got, wanted));                                             \
   } while (0)

int main(void)
{
   AS_PRINTF("%d %d %d %lld", 0, -1, (int)INT32_MIN, (long long)INT64_MIN);
   AS_PRINTF("%u %llu %zu %lu", UINT32_MAX, ~0ull, SIZE_MAX, 7ul);
   AS_PRINTF("%x %#zx %02x %08x", 255u, (size_t)0xabc, 5u, 0xbeefu);
   AS_PRINTF("[%6u] [%-7s] [%3s] [%.*s] %c %%", 42u, "on", "longer", 2, "abc", 'x');

   char* text = NULL;
   ht_append(&text, "%'u|%'u|", 999u, 1000u);
   ht_append(&text, "%'12d|%'llu", -1234567, ~0ull);
   ht_assert(ht_streq(text, "999|1,000|  -1,234,567|18,446,744,073,709,551,615"));
   ht_free(text);

   char small[4];
   ht_assert(ht_format_into(small, sizeof small, "%s", "abcdef") == 3 && ht_streq(small, "abc"));

   ht_assert(ht_glob_matches("a*b?d*", "aXbYbcd") && ht_glob_matches("*", ""));
   ht_assert(ht_glob_matches("operator[]", "operator[]"));
   ht_assert(!ht_glob_matches("a*b", "abc") && !ht_glob_matches("a?", "a"));
   puts("as expected");
   return 0;
}
