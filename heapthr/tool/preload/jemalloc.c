/* jemalloc's own entries that take a block. A program may hand them one from malloc, which is ours
 * and would crash them. Other blocks go on to jemalloc.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/preload/preload.h"

enum { LOG_ALIGNMENT_MASK = 0x3F, ZERO_FLAG = 0x40 };

static inline SizeT size_if_ours(void* block, OrigFn original)
{
   return VALGRIND_NON_SIMD_CALL2(ht_tool()->usable_size, block, original.nraddr);
}

/* Serves dallocx and sdallocx. */
static inline void do_free(void* block, UWord second, UWord third)
{
   OrigFn original;
   VALGRIND_GET_ORIG_FN(original);
   if (VALGRIND_NON_SIMD_CALL2(ht_tool()->free, block, original.nraddr) == HT_DECLINED)
      CALL_FN_v_WWW(original, block, second, third);
}

/* Serves sallocx, and xallocx, which may always answer that the block has stayed as it was. */
static inline SizeT do_size(void* block, UWord second, UWord third, UWord fourth)
{
   OrigFn original;
   VALGRIND_GET_ORIG_FN(original);
   SizeT szB = size_if_ours(block, original);
   if (szB == HT_DECLINED)
      CALL_FN_W_WWWW(szB, original, block, second, third, fourth);
   return szB;
}

static inline void* do_resize(char* block, SizeT szB, int flags)
{
   OrigFn original;
   VALGRIND_GET_ORIG_FN(original);
   volatile char* moved; /* volatile, or the loop becomes a call of memcpy */
   SizeT old_szB = size_if_ours(block, original);
   if (old_szB == HT_DECLINED) {
      CALL_FN_W_WWW(moved, original, block, szB, flags);
   } else if (!(flags & (LOG_ALIGNMENT_MASK | ZERO_FLAG))) {
      moved = (char*)VALGRIND_NON_SIMD_CALL3(ht_tool()->realloc, block, szB, 0);
   } else {
      SizeT alignment = (SizeT)1 << (flags & LOG_ALIGNMENT_MASK);
      moved = (char*)VALGRIND_NON_SIMD_CALL2(ht_tool()->allocate, szB, alignment);
      if (!moved)
         return NULL;
      for (SizeT i = 0; i < szB; i++)
         moved[i] = i < old_szB ? block[i] : 0;
      (void)VALGRIND_NON_SIMD_CALL2(ht_tool()->free, block, 0);
   }
   return (void*)(UWord)moved;
}

/* clang-format off */
#define WRAP(name) VG_WRAP_FUNCTION_ZU(HT_ANY_ALLOCATOR, name)
HT_DEFINE(void, WRAP(dallocx), (void* block, UWord flags))
   { do_free(block, flags, 0); }
HT_DEFINE(void, WRAP(sdallocx), (void* block, SizeT szB, UWord flags))
   { do_free(block, szB, flags); }
HT_DEFINE(SizeT, WRAP(sallocx), (void* block, UWord flags))
   { return do_size(block, flags, 0, 0); }
HT_DEFINE(SizeT, WRAP(xallocx), (void* block, SizeT szB, SizeT extra_szB, UWord flags))
   { return do_size(block, szB, extra_szB, flags); }
HT_DEFINE(void*, WRAP(rallocx), (void* block, SizeT szB, int flags))
   { return do_resize(block, szB, flags); }
/* clang-format on */
