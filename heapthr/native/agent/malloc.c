/* The wrappers of malloc and its kin.
 *
 * The C++ library's operators need none, since they call these. allocators.c has those of an
 * allocator that brings its own.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/early_blocks.h"
#include "native/agent/record.h"

#include <unistd.h>

static size_t in_whole_pages(size_t szB)
{
   const size_t page_szB = (size_t)getpagesize();
   return (szB + page_szB - 1) / page_szB * page_szB;
}

/* clang-format off */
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

/* The next four are nearly all that --sample costs. So they pass a block over before they build a
 * frame, and otherwise jump to the usual body, which thus has the same caller. A closed allocator
 * needs no `in_allocator`, and is reached by a jump too: under a deep stack, one more call upsets
 * the processor's prediction of returns. */
static __attribute__((noinline)) void* malloc_of_another_allocator(size_t szB);
static __attribute__((noinline)) void* malloc_in_full(size_t szB);
static __attribute__((noinline)) void* calloc_in_full(size_t count, size_t szB);
static __attribute__((noinline)) void* realloc_in_full(void* block, size_t szB);
static __attribute__((noinline)) void free_plainly(void* block, void* caller);
static __attribute__((noinline)) void free_in_full(void* block, void* caller);

HT_WRAPPER_WITH(ht_early_malloc, void*, malloc, (size_t szB))
{
   if (!ht_is_allocation_passed_over(szB))
      return malloc_in_full(szB);
   return HT_LIKELY(ht_malloc_is_closed) ? real_malloc(szB) : malloc_of_another_allocator(szB);
}

HT_WRAPPER_WITH(ht_early_calloc, void*, calloc, (size_t count, size_t szB))
{
   if (ht_malloc_is_closed && ht_is_allocation_passed_over(count * szB))
      return real_calloc(count, szB);
   return calloc_in_full(count, szB);
}

HT_WRAPPER_WITH(ht_early_realloc, void*, realloc, (void* block, size_t szB))
{
   if (ht_malloc_is_closed && ht_samples_lack(block) && ht_is_allocation_passed_over(szB))
      return real_realloc(block, szB);
   return realloc_in_full(block, szB);
}

HT_WRAPPER_WITH(ht_early_free, void, free, (void* block))
{
   if (HT_LIKELY(ht_is_free_passed_over(block, HT_CALLER)))
      real_free(block);
   else
      free_plainly(block, HT_CALLER);
}

static void* malloc_of_another_allocator(size_t szB)
{
   return HT_IN_ALLOCATOR(real_malloc(szB));
}

static void* malloc_in_full(size_t szB)
{
   HT_ALLOCATE_UNSET(real_malloc(szB), szB);
}

static void* calloc_in_full(size_t count, size_t szB)
{
   HT_ALLOCATE(real_calloc(count, szB), count * szB);
}

static void* realloc_in_full(void* block, size_t szB)
{
   if (ht_is_early(block))
      return ht_early_copy(real_malloc(szB), block, szB);
   HT_RESIZE(block, real_realloc(block, szB), szB, szB == 0);
}

/* Most frees of a plain session need only their event. */
static void free_plainly(void* block, void* caller)
{
   HtShared* shared = ht_plain_session();
   if (HT_UNLIKELY(!shared || !block || !ht_malloc_is_closed || ht_self.in_allocator ||
                   ht_is_early(block) || ht_stacks_is_loader(caller))) {
      free_in_full(block, caller);
      return;
   }
   const uint32_t szB = HT_SIZE_FOR_DELAYS(ht_usable_szB(block));
   ht_send_cell(shared, ht_cell(HT_EVENT_FREE, ht_self.slot, (uintptr_t)block, 0, szB));
   real_free(block);
}

static void free_in_full(void* block, void* caller)
{
   if (ht_is_early(block))
      return;
   HT_FREE_IN_FULL(block, HT_SIZE_FOR_DELAYS(ht_usable_szB(block)), caller, real_free(block));
}

/* libc's own ends in a jump to realloc, which so seems to be called by the agent. */
HT_WRAPPER(void*, reallocarray, (void* block, size_t count, size_t szB))
{
   HT_RESIZE(block, real_reallocarray(block, count, szB), count * szB, count == 0 || szB == 0);
}
