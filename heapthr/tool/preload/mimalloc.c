/* mimalloc's own entries that resize a block. Its mi_malloc is another name of malloc, so they get
 * blocks of ours, which they take for empty. Such a block is moved to one of mimalloc's, which the
 * entry itself makes when it is given none.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/preload/preload.h"

enum { MOST_ARGUMENTS = 6 };

/* The block is argument `place`. The size follows, as two factors if `has_count`. */
static inline UWord do_resize(UWord a[MOST_ARGUMENTS], int place, Bool has_count)
{
   OrigFn original;
   VALGRIND_GET_ORIG_FN(original);
   const char* block = (const char*)a[place];
   const SizeT old_szB =
      block ? VALGRIND_NON_SIMD_CALL2(ht_tool()->usable_size, block, original.nraddr) : HT_DECLINED;
   if (old_szB != HT_DECLINED)
      a[place] = 0;
   UWord moved;
   CALL_FN_W_6W(moved, original, a[0], a[1], a[2], a[3], a[4], a[5]);
   if (old_szB == HT_DECLINED || !moved)
      return moved;
   const SizeT szB = a[place + 1] * (has_count ? a[place + 2] : 1);
   for (SizeT i = 0; i < szB && i < old_szB; i++)
      ((volatile char*)moved)[i] = block[i]; /* volatile, or the loop becomes a call of memcpy */
   (void)VALGRIND_NON_SIMD_CALL2(ht_tool()->free, block, 0);
   return moved;
}

#define WRAP(name, place, has_count)                                   \
   HT_DEFINE(UWord, VG_WRAP_FUNCTION_ZU(HT_ANY_ALLOCATOR, name),       \
             (UWord a, UWord b, UWord c, UWord d, UWord e, UWord f))   \
   {                                                                   \
      return do_resize((UWord[]){a, b, c, d, e, f}, place, has_count); \
   }
#define WRAP_BOTH(name, has_count) WRAP(mi_##name, 0, has_count) WRAP(mi_heap_##name, 1, has_count)
#define WRAP_ALIGNED(name, has_count) \
   WRAP_BOTH(name##_aligned, has_count) WRAP_BOTH(name##_aligned_at, has_count)

WRAP(mi_heap_realloc, 1, False)
WRAP(mi_reallocarray, 0, True)
WRAP_BOTH(reallocf, False)
WRAP_BOTH(reallocn, True)
WRAP_BOTH(rezalloc, False)
WRAP_BOTH(recalloc, True)
WRAP_ALIGNED(realloc, False)
WRAP_ALIGNED(rezalloc, False)
WRAP_ALIGNED(recalloc, True)
