/* The store is handed out once from start to end, so each block is still zeroed.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/early_blocks.h"

#include <string.h>

_Alignas(16) char ht_early_store[HT_EARLY_STORE_szB];
static size_t used_szB;

void* ht_early_malloc(size_t szB)
{
   if (szB >= HT_EARLY_STORE_szB)
      return NULL;
   const size_t taken = szB / 16 * 16 + 16;
   const size_t end = __atomic_add_fetch(&used_szB, taken, __ATOMIC_RELAXED);
   return end <= HT_EARLY_STORE_szB ? ht_early_store + end - taken : NULL;
}

void* ht_early_calloc(size_t count, size_t szB)
{
   return __builtin_mul_overflow(count, szB, &szB) ? NULL : ht_early_malloc(szB);
}

void* ht_early_realloc(void* block, size_t szB)
{
   return block ? NULL : ht_early_malloc(szB);
}

void ht_early_free(void* block)
{
}

/* An early block's size isn't kept, so all that follows it is copied. */
void* ht_early_copy(void* to, const char* early, size_t szB)
{
   const size_t most_szB = (size_t)(ht_early_store + HT_EARLY_STORE_szB - early);
   return to ? memmove(to, early, HT_MIN(szB, most_szB)) : NULL;
}
