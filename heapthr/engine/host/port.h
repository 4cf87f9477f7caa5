/* All that heap/ and model/ need from their host. The tool provides it in port.c, and the property
 * tests provide it from libc, so that both folders also build as ordinary C.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ENGINE_HOST_PORT_H
#define HT_ENGINE_HOST_PORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HT_LIKELY(x) __builtin_expect(!!(x), 1)
#define HT_UNLIKELY(x) __builtin_expect(!!(x), 0)
/* For a function that only prefetches: gcc would drop a call of it, as having no effect. */
#define HT_PREFETCHER static inline __attribute__((always_inline)) void
#define HT_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define ht_assert(x) (HT_LIKELY(x) ? (void)0 : ht_assert_failed(#x, __FILE__, __LINE__))
__attribute__((noreturn)) void ht_assert_failed(const char* condition, const char* file, int line);

/* Memory for our own records, out of the program's reach. `what` names it in --profile-heap.
 * Neither call fails. ht_alloc clears the memory; ht_realloc accepts NULL and clears nothing. */
void* ht_alloc(const char* what, size_t szB);
void* ht_realloc(const char* what, void* old, size_t szB);
void ht_free(void* memory);
/* As ht_alloc, for a table that is never freed and costs only the pages that are written. */
void* ht_alloc_sparse(size_t szB);

/* A multiple of every platform's page size. */
#define HT_LARGEST_PAGE_SZB ((size_t)64 << 10)

/* Memory for the program, in whole pages. ht_map returns zeroed pages, or 0 if it can't. */
uintptr_t ht_map(size_t szB);
void ht_unmap(uintptr_t start, size_t szB);
/* Gives the pages' memory back to the system, be they the program's or ours. They stay mapped, and
 * read as zeros. */
void ht_discard(uintptr_t start, size_t szB);
/* Undoes whatever the program did to the pages with mprotect. */
void ht_unprotect(uintptr_t start, size_t szB);
/* Puts fresh pages in their place, whatever the program has mapped or advised there. */
void ht_renew(uintptr_t start, size_t szB);

#endif
