/* The wrappers of malloc and its kin.
 *
 * The C++ library's operators need none, since they call these. allocators.c has those of an
 * allocator that brings its own.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/record.h"

#include <string.h>
#include <unistd.h>

/*--- Stand-ins, for what dlsym allocates while it finds the real functions ---*/

static struct {
   _Alignas(16) char bytes[8192];
   size_t used;
} early;

HT_INLINE bool is_early(const void* block)
{
   return HT_UNLIKELY((uintptr_t)block - (uintptr_t)early.bytes < sizeof early.bytes);
}

static void* early_malloc(size_t szB)
{
   if (szB >= sizeof early.bytes)
      return NULL;
   const size_t taken = szB / 16 * 16 + 16;
   const size_t end = __atomic_add_fetch(&early.used, taken, __ATOMIC_RELAXED);
   return end <= sizeof early.bytes ? early.bytes + end - taken : NULL;
}

static void* early_calloc(size_t count, size_t szB)
{
   return __builtin_mul_overflow(count, szB, &szB) ? NULL : early_malloc(szB);
}

static void* early_realloc(void* block, size_t szB)
{
   return block ? NULL : early_malloc(szB);
}

static void early_free(void* block)
{
}

/*--- The wrappers ---*/

static size_t in_whole_pages(size_t szB)
{
   const size_t page_szB = (size_t)getpagesize();
   return (szB + page_szB - 1) / page_szB * page_szB;
}

/* clang-format off */
HT_WRAPPER_WITH(early_calloc, void*, calloc, (size_t count, size_t szB))
   { HT_ALLOCATE(real_calloc(count, szB), count * szB); }
HT_WRAPPER(void*, memalign, (size_t alignment, size_t szB))
   { HT_ALLOCATE_UNSET(real_memalign(alignment, szB), szB); }
HT_WRAPPER(void*, aligned_alloc, (size_t alignment, size_t szB))
   { HT_ALLOCATE_UNSET(real_aligned_alloc(alignment, szB), szB); }
HT_WRAPPER(int, posix_memalign, (void** place, size_t alignment, size_t szB))
   { HT_ALLOCATE_INTO(place, real_posix_memalign(place, alignment, szB), szB); }
HT_WRAPPER(void*, valloc, (size_t szB))
   { HT_ALLOCATE_UNSET(real_valloc(szB), szB); }
HT_WRAPPER(void*, pvalloc, (size_t szB))
   { HT_ALLOCATE_UNSET(real_pvalloc(szB), in_whole_pages(szB)); }

/* A program's own malloc may be a shell around these. Their blocks may be unknown to
 * malloc_usable_size. */
HT_WRAPPER(void*, __libc_malloc, (size_t szB))
   { HT_ALLOCATE_UNSET(real___libc_malloc(szB), szB); }
HT_WRAPPER(void*, __libc_calloc, (size_t count, size_t szB))
   { HT_ALLOCATE(real___libc_calloc(count, szB), count * szB); }
HT_WRAPPER(void*, __libc_memalign, (size_t alignment, size_t szB))
   { HT_ALLOCATE_UNSET(real___libc_memalign(alignment, szB), szB); }
HT_WRAPPER(void*, __libc_realloc, (void* block, size_t szB))
   { HT_RESIZE_FROM(SIZE_MAX, block, real___libc_realloc(block, szB), szB, szB == 0); }
HT_WRAPPER(void, __libc_free, (void* block))
   { HT_FREE(block, real___libc_free(block)); }
/* clang-format on */

/* malloc and free are nearly all that --sample costs. So they pass a block over before they build a
 * frame, and otherwise jump to the usual body, which thus has the same caller. */
static __attribute__((noinline)) void* malloc_in_full(size_t szB);
static __attribute__((noinline)) void free_in_full(void* block);

HT_WRAPPER_WITH(early_malloc, void*, malloc, (size_t szB))
{
   if (ht_self.in_allocator || HT_LOAD(ht_gate->session) != ht_self.session ||
       !ht_sampler_skips(szB))
      return malloc_in_full(szB);
   ht_self.in_allocator = true;
   void* block = real_malloc(szB);
   ht_self.in_allocator = false;
   return block;
}

HT_WRAPPER_WITH(early_free, void, free, (void* block))
{
   if (is_early(block))
      return;
   if (ht_is_free_passed_over(block, HT_CALLER))
      real_free(block);
   else
      free_in_full(block);
}

static void* malloc_in_full(size_t szB)
{
   HT_ALLOCATE_UNSET(real_malloc(szB), szB);
}

static void free_in_full(void* block)
{
   HT_FREE_IN_FULL(block, HT_SIZE_FOR_DELAYS(ht_usable_szB(block)), real_free(block));
}

/* An early block's size isn't kept, so all that follows it is copied. */
static void* move_early(const char* block, size_t szB)
{
   const size_t most_szB = (size_t)(early.bytes + sizeof early.bytes - block);
   void* moved = real_malloc(szB);
   return moved ? memmove(moved, block, szB < most_szB ? szB : most_szB) : NULL;
}

HT_WRAPPER_WITH(early_realloc, void*, realloc, (void* block, size_t szB))
{
   if (is_early(block))
      return move_early(block, szB);
   HT_RESIZE(block, real_realloc(block, szB), szB, szB == 0);
}

/* libc's own ends in a jump to realloc, which so seems to be called by the agent. */
HT_WRAPPER(void*, reallocarray, (void* block, size_t count, size_t szB))
{
   HT_RESIZE(block, real_reallocarray(block, count, szB), count * szB, count == 0 || szB == 0);
}
