/* Early blocks are those that dlsym allocates while it finds the real allocator. They come from a
 * small store in the agent, are never recorded, and must never reach the real `free`.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_AGENT_EARLY_BLOCKS_H
#define HT_AGENT_EARLY_BLOCKS_H

#include "native/agent/session.h"

enum { HT_EARLY_STORE_szB = 8192 };
extern char ht_early_store[HT_EARLY_STORE_szB];

HT_INLINE bool ht_is_early(const void* block)
{
   return HT_UNLIKELY((uintptr_t)block - (uintptr_t)ht_early_store < HT_EARLY_STORE_szB);
}

/* Stand-ins for the real functions. */
void* ht_early_malloc(size_t szB);
void* ht_early_calloc(size_t count, size_t szB);
void* ht_early_realloc(void* block, size_t szB);
void ht_early_free(void* block);

/* Copies an early block into a new one of `szB` bytes, unless that is NULL. Returns the new one. */
void* ht_early_copy(void* to, const char* early, size_t szB);

#endif
