/* Every argument and result here fits a register, so all the wrappers have one type. Each row says
 * which of the arguments `a` to `f` are the block and the size.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/allocators.h"

#include "native/agent/record.h"

#include <string.h>
#include <unistd.h>

#define PARAMETERS size_t a, size_t b, size_t c, size_t d, size_t e, size_t f
#define REAL(name) real_##name(a, b, c, d, e, f)

#define ROW(name, wrapper) HT_WRAPPER_ROW("ht_own_entries", name, wrapper)

#define ENTRY(Result, name)                  \
   static Result (*real_##name)(PARAMETERS); \
   static Result wrap_##name(PARAMETERS);    \
   ROW(name, wrap_##name);                   \
   static Result wrap_##name(PARAMETERS)

/* As in malloc.c, a block that --sample passes over goes by before a frame is built. */
#define PASSING_ENTRY(Result, name, is_passed_over, call)                         \
   static __attribute__((noinline)) Result name##_in_full(PARAMETERS);            \
   ENTRY(Result, name)                                                            \
   {                                                                              \
      return HT_LIKELY(is_passed_over) ? call : name##_in_full(a, b, c, d, e, f); \
   }                                                                              \
   static Result name##_in_full(PARAMETERS)

static size_t wide_string_szB(const uint16_t* text)
{
   size_t n = 1;
   while (*text++)
      n++;
   return n * sizeof *text;
}

/* clang-format off */
#define ALLOCATES(name, szB) \
   PASSING_ENTRY(void*, name, ht_is_allocation_passed_over(szB), HT_IN_ALLOCATOR(REAL(name))) \
   { HT_ALLOCATE_UNSET(REAL(name), szB); }
#define COPIES(name, szB) ENTRY(void*, name) { HT_ALLOCATE(REAL(name), szB); }
#define ALLOCATES_INTO(name) ENTRY(int, name) { HT_ALLOCATE_INTO((void**)a, REAL(name), c); }
#define FREES(name) \
   PASSING_ENTRY(void, name, ht_samples_lack((void*)a), REAL(name)) \
   { HT_FREE_IN_FULL((void*)a, 0, HT_CALLER, REAL(name)); }
#define RESIZES(name, block, szB, null_frees) \
   ENTRY(void*, name) { HT_RESIZE((void*)block, REAL(name), szB, null_frees); }

#define WHOLE_PAGES(szB) ((szB + (size_t)getpagesize() - 1) & -(size_t)getpagesize())
#define STRING_szB (strlen(new_block) + 1)

/*--- C++ ---*/

#define OPERATORS(new, delete)                                                               \
   ALLOCATES(new, a) ALLOCATES(new##RKSt9nothrow_t, a)                                       \
   ALLOCATES(new##St11align_val_t, a) ALLOCATES(new##St11align_val_tRKSt9nothrow_t, a)       \
   FREES(delete) FREES(delete##m) FREES(delete##RKSt9nothrow_t) FREES(delete##St11align_val_t) \
   FREES(delete##mSt11align_val_t) FREES(delete##St11align_val_tRKSt9nothrow_t)

OPERATORS(_Znwm, _ZdlPv)
OPERATORS(_Znam, _ZdaPv)

/*--- From other C libraries and standards ---*/

ALLOCATES(__libc_valloc, a) ALLOCATES(__libc_pvalloc, WHOLE_PAGES(a))
ALLOCATES(_aligned_malloc, b) ALLOCATES_INTO(__posix_memalign)
FREES(cfree) FREES(__libc_cfree) FREES(vfree) FREES(free_sized) FREES(free_aligned_sized)
RESIZES(reallocf, a, b, true)

/*--- jemalloc ---*/

ALLOCATES(mallocx, a) FREES(dallocx) FREES(sdallocx) RESIZES(rallocx, a, b, false)

/*--- tcmalloc ---*/

#define TC_OPERATORS(new, delete)                                                             \
   ALLOCATES(new, a) ALLOCATES(new##_nothrow, a)                                              \
   ALLOCATES(new##_aligned, a) ALLOCATES(new##_aligned_nothrow, a)                            \
   FREES(delete) FREES(delete##_sized) FREES(delete##_nothrow) FREES(delete##_aligned)        \
   FREES(delete##_sized_aligned) FREES(delete##_aligned_nothrow)

TC_OPERATORS(tc_new, tc_delete)
TC_OPERATORS(tc_newarray, tc_deletearray)
ALLOCATES(tc_malloc, a) ALLOCATES(tc_malloc_skip_new_handler, a) ALLOCATES(tc_calloc, a * b)
ALLOCATES(tc_memalign, b) ALLOCATES(tc_valloc, a) ALLOCATES(tc_pvalloc, WHOLE_PAGES(a))
ALLOCATES_INTO(tc_posix_memalign) RESIZES(tc_realloc, a, b, b == 0)
FREES(tc_free) FREES(tc_cfree) FREES(tc_free_sized)

/*--- mimalloc. Most entries have a twin that takes a heap first. ---*/

#define MI_ALLOCATES(name, szB, szB_of_twin) \
   ALLOCATES(mi_##name, szB) ALLOCATES(mi_heap_##name, szB_of_twin)
#define MI_RESIZES(name, szB, szB_of_twin) \
   RESIZES(mi_##name, a, szB, false) RESIZES(mi_heap_##name, b, szB_of_twin, false)
#define ALSO_ALIGNED(KIND, name, szB, szB_of_twin) \
   KIND(name, szB, szB_of_twin) KIND(name##_aligned, szB, szB_of_twin) \
   KIND(name##_aligned_at, szB, szB_of_twin)

ALSO_ALIGNED(MI_ALLOCATES, malloc, a, b)
ALSO_ALIGNED(MI_ALLOCATES, zalloc, a, b)
ALSO_ALIGNED(MI_ALLOCATES, calloc, a * b, b * c)
ALSO_ALIGNED(MI_RESIZES, realloc, b, c)
ALSO_ALIGNED(MI_RESIZES, rezalloc, b, c)
ALSO_ALIGNED(MI_RESIZES, recalloc, b * c, c * d)
MI_ALLOCATES(malloc_small, a, b) MI_ALLOCATES(mallocn, a * b, b * c)
COPIES(mi_strdup, STRING_szB) COPIES(mi_heap_strdup, STRING_szB)
COPIES(mi_strndup, STRING_szB) COPIES(mi_heap_strndup, STRING_szB)
MI_RESIZES(reallocn, b * c, c * d)
ALLOCATES(mi_zalloc_small, a) ALLOCATES(mi_memalign, b) ALLOCATES(mi_aligned_alloc, b)
ALLOCATES(mi_valloc, a) ALLOCATES(mi_pvalloc, WHOLE_PAGES(a)) ALLOCATES_INTO(mi_posix_memalign)
COPIES(mi_mbsdup, STRING_szB) COPIES(mi_wcsdup, wide_string_szB(new_block))
ALLOCATES(mi_new, a) ALLOCATES(mi_new_nothrow, a) ALLOCATES(mi_new_n, a * b)
ALLOCATES(mi_new_aligned, a) ALLOCATES(mi_new_aligned_nothrow, a)
ALLOCATES(mi_heap_alloc_new, b) ALLOCATES(mi_heap_alloc_new_n, b * c)
RESIZES(mi_reallocf, a, b, true) RESIZES(mi_heap_reallocf, b, c, true)
RESIZES(mi_expand, a, b, false) RESIZES(mi__expand, a, b, false)
RESIZES(mi_reallocarray, a, b * c, false) RESIZES(mi_aligned_recalloc, a, b * c, false)
RESIZES(mi_aligned_offset_recalloc, a, b * c, false)
RESIZES(mi_new_realloc, a, b, false) RESIZES(mi_new_reallocn, a, b * c, false)
FREES(mi_free) FREES(mi_cfree) FREES(mi_free_size) FREES(mi_free_aligned) FREES(mi_free_size_aligned)
   /* clang-format on */

   /*--- Entries that fit no pattern ---*/

   /* It resizes in place, to between `b` and `b + c` bytes if it can, and returns the usable size.
    */
   ENTRY(size_t, xallocx)
{
   HtShared* shared = ht_recorder_of(HT_CALLER);
   const size_t usable_szB = HT_IN_ALLOCATOR(REAL(xallocx));
   if (shared && usable_szB >= b) {
      const bool was_sent =
         ht_record_release(shared, HT_EVENT_RESIZING, (void*)a, 0, HT_FRAME, NULL);
      ht_record_block(was_sent ? HT_EVENT_RESIZED : HT_EVENT_ALLOCATE, (void*)a,
                      usable_szB - b < c ? usable_szB : b + c, HT_FRAME);
   }
   return usable_szB;
}

/* These two take the address of the block's pointer, and return 0 or an error. */
#define RESIZES_THROUGH(name)                                                               \
   ENTRY(int, name)                                                                         \
   {                                                                                        \
      HtShared* shared = a ? ht_recorder_of(HT_CALLER) : NULL;                              \
      if (!shared)                                                                          \
         return REAL(name);                                                                 \
      void* old = *(void**)a;                                                               \
      const bool was_sent =                                                                 \
         old && ht_record_release(shared, HT_EVENT_RESIZING, old, 0, HT_FRAME, NULL);       \
      const int error = HT_IN_ALLOCATOR(REAL(name));                                        \
      if (!error && !ht_sampler_skips(b * c))                                               \
         ht_record_block(was_sent ? HT_EVENT_RESIZED : HT_EVENT_ALLOCATE, *(void**)a, b* c, \
                         HT_FRAME);                                                         \
      else if (was_sent)                                                                    \
         ht_record_no_resize(old, !error, HT_FRAME);                                        \
      return error;                                                                         \
   }

RESIZES_THROUGH(reallocarr)
RESIZES_THROUGH(mi_reallocarr)

ENTRY(int, mi_dupenv_s)
{
   HT_ALLOCATE_INTO((void**)a, REAL(mi_dupenv_s), strlen(*(char**)a) + 1);
}

/* These allocate only if they are given no buffer. What libc allocates for them on the way, they
 * free by a call that no wrapper sees, so it must not be counted. */
#define RESOLVES_PATH(name, buffer)           \
   ENTRY(void*, name)                         \
   {                                          \
      if (buffer)                             \
         return REAL(name);                   \
      HT_ALLOCATE(({                          \
                     ht_self.muted++;         \
                     void* path = REAL(name); \
                     ht_self.muted--;         \
                     path;                    \
                  }),                         \
                  STRING_szB);                \
   }

RESOLVES_PATH(mi_realpath, b)
RESOLVES_PATH(mi_heap_realpath, c)

typedef bool BlockVisitor(const void* heap, const void* area, void* block, size_t szB,
                          void* shared);
static bool (*real_mi_heap_visit_blocks)(size_t heap, bool all, BlockVisitor* visit, void* shared);
ROW(mi_heap_visit_blocks, NULL);

static bool send_free(const void* heap, const void* area, void* block, size_t szB, void* shared)
{
   if (block && (!ht_settings.sample_szB || ht_samples_remove(block)))
      ht_send_cell(shared, ht_cell(HT_EVENT_FREE, ht_self.slot, (uintptr_t)block, 0, 0));
   return true;
}

/* It frees all of a heap's blocks at once. */
ENTRY(void, mi_heap_destroy)
{
   HtShared* shared = ht_recorder_of(HT_CALLER);
   if (shared && a && real_mi_heap_visit_blocks)
      real_mi_heap_visit_blocks(a, true, send_free, shared);
   (void)HT_IN_ALLOCATOR((REAL(mi_heap_destroy), 0));
}
