/* Wrappers for code that finds libc's allocator without passing the agent, as a library does that
 * is loaded with RTLD_DEEPBIND. They call libc's functions even where the program has another
 * allocator, since that is what the library would have got.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/allocators.h"

#include "native/agent/record.h"

#include <unistd.h>

#define REAL(name) real_##name(a, b, c)

/* A preloaded allocator may itself be a shell around libc's. Its block is already being counted. */
#define ENTRY(Result, name, body)                              \
   static Result (*real_##name)(size_t a, size_t b, size_t c); \
   static Result libc_##name(size_t a, size_t b, size_t c)     \
   {                                                           \
      if (ht_self.in_allocator)                                \
         return REAL(name);                                    \
      body;                                                    \
   }                                                           \
   HT_WRAPPER_ROW("ht_libc_entries", name, libc_##name);

/* clang-format off */
ENTRY(void*, malloc, HT_ALLOCATE_UNSET(REAL(malloc), a))
ENTRY(void*, calloc, HT_ALLOCATE(REAL(calloc), a * b))
ENTRY(void*, memalign, HT_ALLOCATE_UNSET(REAL(memalign), b))
ENTRY(void*, aligned_alloc, HT_ALLOCATE_UNSET(REAL(aligned_alloc), b))
ENTRY(void*, valloc, HT_ALLOCATE_UNSET(REAL(valloc), a))
ENTRY(void*, pvalloc, HT_ALLOCATE_UNSET(REAL(pvalloc), (a + getpagesize() - 1) & -(size_t)getpagesize()))
ENTRY(int, posix_memalign, HT_ALLOCATE_INTO((void**)a, REAL(posix_memalign), c))
ENTRY(void*, realloc, HT_RESIZE_FROM(SIZE_MAX, (void*)a, REAL(realloc), b, b == 0))
ENTRY(void, free, HT_FREE((void*)a, REAL(free)))
/* clang-format on */
