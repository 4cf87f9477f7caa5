/* Every form of operator new and delete.
 *
 * They are wrapped, not replaced, so that the original can still run. It does when the tool has no
 * memory, to call the new-handler and throw, and when the program has operators of its own. Another
 * allocator's original can't stand in like that, since it would serve the call from its own heap.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/preload/preload.h"

typedef void Handler(void);
extern Handler* get_new_handler(void) __asm__("_ZSt15get_new_handlerv") __attribute__((weak));
extern void throw_bad_alloc(void) __asm__("_ZSt17__throw_bad_allocv") __attribute__((weak));

/* The forms differ in up to two more words, which the original gets whether it has them or not. */
static inline void* do_new(SizeT szB, UWord second, UWord third, SizeT alignment, Bool throws)
{
   OrigFn original;
   VALGRIND_GET_ORIG_FN(original);
   UWord address;
   while (!(address = VALGRIND_NON_SIMD_CALL3(ht_tool()->new_, szB, alignment, original.nraddr))) {
      if (!throws) /* C can't catch what the handler may throw */
         return NULL;
      if (!get_new_handler || !throw_bad_alloc)
         break;
      (get_new_handler() ?: throw_bad_alloc)();
   }
   if (!address || address == HT_DECLINED)
      CALL_FN_W_WWW(address, original, szB, second, third);
   return (void*)address;
}

static inline void do_delete(void* block, UWord second, UWord third)
{
   OrigFn original;
   VALGRIND_GET_ORIG_FN(original);
   if (VALGRIND_NON_SIMD_CALL2(ht_tool()->delete_, block, original.nraddr) == HT_DECLINED)
      CALL_FN_v_WWW(original, block, second, third);
}

#define NEW(tag, so, name, alignment, throws)                                                    \
   HT_DEFINE(void*, VG_WRAP_FUNCTION_EZU(tag, so, name), (SizeT szB, UWord second, UWord third)) \
   {                                                                                             \
      return do_new(szB, second, third, alignment, throws);                                      \
   }

#define DELETE(so, name)                                  \
   HT_DEFINE(void, VG_WRAP_FUNCTION_EZU(10058, so, name), \
             (void* block, UWord second, UWord third))    \
   {                                                      \
      do_delete(block, second, third);                    \
   }

/* `new` and `delete` are the mangled names' stems, and `size` is the letter for size_t. Where an
 * allocator makes delete another name of free, the entry for free wins by its priority. */
#define FORMS(so, new, delete, size)                                       \
   NEW(10039, so, new##size, 0, True)                                      \
   NEW(10039, so, new##size##St11align_val_t, second, True)                \
   NEW(10019, so, new##size##RKSt9nothrow_t, 0, False)                     \
   NEW(10019, so, new##size##St11align_val_tRKSt9nothrow_t, second, False) \
   DELETE(so, delete)                                                      \
   DELETE(so, delete##size)                                                \
   DELETE(so, delete##St11align_val_t)                                     \
   DELETE(so, delete##size##St11align_val_t)                               \
   DELETE(so, delete##RKSt9nothrow_t)                                      \
   DELETE(so, delete##St11align_val_tRKSt9nothrow_t)

#if VG_WORDSIZE == 8
#define OPERATORS(so) FORMS(so, _Znw, _ZdlPv, m) FORMS(so, _Zna, _ZdaPv, m)
#else
#define OPERATORS(so) FORMS(so, _Znw, _ZdlPv, j) FORMS(so, _Zna, _ZdaPv, j)
#endif

OPERATORS(VG_Z_LIBSTDCXX_SONAME)
OPERATORS(VG_Z_LIBCXX_SONAME)
OPERATORS(HT_ANY_ALLOCATOR)
