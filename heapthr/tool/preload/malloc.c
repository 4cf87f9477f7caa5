/* The C allocator's entries where the stock ones differ from glibc: in errno, in odd alignments,
 * and in pvalloc. Those that take a block also hand another allocator's blocks back to it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/preload/preload.h"

#include "pub_tool_vki.h"

/* Weak, as the preload links to no library. */
extern int* errno_location(void) __asm__("__errno_location") __attribute__((weak));
extern int bound_getpagesize(void) __asm__("getpagesize") __attribute__((weak));
extern void bound_memalign(void) __asm__("memalign") __attribute__((weak));
extern void bound_aligned_alloc(void) __asm__("aligned_alloc") __attribute__((weak));

static void* fail(int error)
{
   if (errno_location)
      *errno_location() = error;
   return NULL;
}

static inline void* block_or_enomem(UWord address)
{
   return address ? (void*)address : fail(VKI_ENOMEM);
}

static Bool is_power_of_two(SizeT number)
{
   return number != 0 && (number & (number - 1)) == 0;
}

/* Rounds an odd alignment up. */
static void* allocate_aligned(SizeT alignment, SizeT szB)
{
   if (alignment > ~(SizeT)0 / 2 + 1)
      return fail(VKI_EINVAL);
   SizeT rounded = 1;
   while (rounded < alignment)
      rounded *= 2;
   return block_or_enomem(VALGRIND_NON_SIMD_CALL2(ht_tool()->allocate, szB, rounded));
}

static void* do_aligned_alloc(SizeT alignment, SizeT szB)
{
   /* Up to glibc 2.37 it is another name of memalign. Volatile, or the compiler knows better. */
   void (*volatile memalign)(void) = bound_memalign;
   if (memalign != bound_aligned_alloc && !is_power_of_two(alignment))
      return fail(VKI_EINVAL);
   return allocate_aligned(alignment, szB);
}

static int do_posix_memalign(void** result, SizeT alignment, SizeT szB)
{
   if (alignment < sizeof(void*) || !is_power_of_two(alignment))
      return VKI_EINVAL;
   void* block = allocate_aligned(alignment, szB);
   if (!block)
      return VKI_ENOMEM;
   *result = block;
   return 0;
}

static void* allocate_pages(SizeT szB, Bool whole)
{
   SizeT page_szB = (SizeT)bound_getpagesize();
   if (whole && szB > -page_szB)
      return fail(VKI_ENOMEM);
   return allocate_aligned(page_szB, whole ? (szB + page_szB - 1) & -page_szB : szB);
}

static inline void do_free(void* block)
{
   OrigFn original;
   VALGRIND_GET_ORIG_FN(original);
   if (block && VALGRIND_NON_SIMD_CALL2(ht_tool()->free, block, original.nraddr) == HT_DECLINED)
      CALL_FN_v_W(original, block);
}

static inline void* do_realloc(void* block, SizeT szB)
{
   OrigFn original;
   VALGRIND_GET_ORIG_FN(original);
   UWord address = VALGRIND_NON_SIMD_CALL3(ht_tool()->realloc, block, szB, original.nraddr);
   if (address == HT_DECLINED) {
      CALL_FN_W_WW(address, original, block, szB);
      return (void*)address;
   }
   return block && szB == 0 ? NULL : block_or_enomem(address);
}

static inline void* do_reallocarray(void* block, SizeT count, SizeT element_szB)
{
   OrigFn original;
   VALGRIND_GET_ORIG_FN(original);
   SizeT szB;
   if (__builtin_mul_overflow(count, element_szB, &szB))
      return fail(VKI_ENOMEM);
   /* Named as no function of glibc's, since that one serves other allocators' blocks too. */
   UWord address = VALGRIND_NON_SIMD_CALL3(ht_tool()->realloc, block, szB, fail);
   if (address == HT_DECLINED) {
      CALL_FN_W_WWW(address, original, block, count, element_szB);
      return (void*)address;
   }
   return block && szB == 0 ? NULL : block_or_enomem(address);
}

static inline SizeT do_usable_size(void* block)
{
   OrigFn original;
   VALGRIND_GET_ORIG_FN(original);
   SizeT szB = block ? VALGRIND_NON_SIMD_CALL2(ht_tool()->usable_size, block, original.nraddr) : 0;
   if (szB == HT_DECLINED)
      CALL_FN_W_W(szB, original, block);
   return szB;
}

/* clang-format off */
#define REPLACE(tag, so, name) VG_REPLACE_FUNCTION_EZU(tag, so, name)
#define WRAP(tag, so, name) VG_WRAP_FUNCTION_EZU(tag, so, name)
#define ENTRIES(so) \
   HT_DEFINE(void, WRAP(10059, so, free), (void* block)) \
      { do_free(block); } \
   HT_DEFINE(void*, REPLACE(10079, so, calloc), (SizeT count, SizeT szB)) \
      { return block_or_enomem(VALGRIND_NON_SIMD_CALL2(ht_tool()->calloc, count, szB)); } \
   HT_DEFINE(void*, WRAP(10099, so, realloc), (void* block, SizeT szB)) \
      { return do_realloc(block, szB); } \
   HT_DEFINE(void*, REPLACE(10119, so, memalign), (SizeT alignment, SizeT szB)) \
      { return allocate_aligned(alignment, szB); } \
   HT_DEFINE(void*, REPLACE(10129, so, valloc), (SizeT szB)) \
      { return allocate_pages(szB, False); } \
   HT_DEFINE(int, REPLACE(10169, so, posix_memalign), (void** result, SizeT alignment, SizeT szB)) \
      { return do_posix_memalign(result, alignment, szB); } \
   HT_DEFINE(void*, REPLACE(10179, so, aligned_alloc), (SizeT alignment, SizeT szB)) \
      { return do_aligned_alloc(alignment, szB); } \
   HT_DEFINE(SizeT, WRAP(10189, so, malloc_usable_size), (void* block)) \
      { return do_usable_size(block); } \
   HT_DEFINE(void*, REPLACE(10199, so, pvalloc), (SizeT szB)) \
      { return allocate_pages(szB, True); }
/* clang-format on */

ENTRIES(VG_Z_LIBC_SONAME)
ENTRIES(HT_ANY_ALLOCATOR)

/* Unlike glibc's, mimalloc's doesn't call realloc. */
HT_DEFINE(void*, WRAP(10099, HT_ANY_ALLOCATOR, reallocarray), (void* block, SizeT count, SizeT szB))
{
   return do_reallocarray(block, count, szB);
}

/* tcmalloc sets itself up in its first malloc, which never runs. This entry would crash. */
HT_DEFINE(void*, VG_REPLACE_FUNCTION_ZU(HT_ANY_ALLOCATOR, tc_malloc_skip_new_handler), (SizeT szB))
{
   return allocate_aligned(1, szB);
}
