/* The preload's connection to the tool, and its view of new threads.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/preload/preload.h"

HtCalls ht_preload_calls;

#if VG_WORDSIZE == 8
#define SIZE "m"
#else
#define SIZE "j"
#endif

#define BOUND(name, symbol) extern void name(void) __asm__(symbol) __attribute__((weak))
BOUND(bound_new, "_Znw" SIZE);
BOUND(bound_new_array, "_Zna" SIZE);
BOUND(bound_new_aligned, "_Znw" SIZE "St11align_val_t");
BOUND(bound_delete, "_ZdlPv");
BOUND(bound_delete_array, "_ZdaPv");
BOUND(bound_delete_aligned, "_ZdlPvSt11align_val_t");

/* Also a constructor, so that the tool can tell a program that never allocates from one that
 * never loaded the preload. */
__attribute__((constructor)) void ht_preload_connect(void)
{
   HtBindings bindings = {{(UWord)bound_new, (UWord)bound_new_array, (UWord)bound_new_aligned,
                           (UWord)bound_delete, (UWord)bound_delete_array,
                           (UWord)bound_delete_aligned}};
   VALGRIND_DO_CLIENT_REQUEST_STMT(HT_USERREQ_CONNECT, &ht_preload_calls, &bindings, 0, 0, 0);
}

/* The clone system call doesn't show which function a thread starts in. The tag lets one wrapper
 * serve the symbol's versions, which share an address. */
#define PTHREAD_CREATE(soname)                                                    \
   HT_DEFINE(int, VG_WRAP_FUNCTION_EZZ(20000, soname, pthreadZucreateZa),         \
             (void* thread, const void* attributes, void* start, void* argument)) \
   {                                                                              \
      OrigFn original;                                                            \
      int result;                                                                 \
      VALGRIND_GET_ORIG_FN(original);                                             \
      (void)VALGRIND_NON_SIMD_CALL1(ht_tool()->create_thread, start);             \
      CALL_FN_W_WWWW(result, original, thread, attributes, start, argument);      \
      return result;                                                              \
   }
PTHREAD_CREATE(VG_Z_LIBC_SONAME)
PTHREAD_CREATE(VG_Z_LIBPTHREAD_SONAME)
