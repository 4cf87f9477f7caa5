/* The core has glibc free its own buffers at the end, so that they don't look like leaks. That also
 * flushes every stream, which _exit must not do: a forked child would repeat its parent's output.
 * After exit nothing is left to flush, so dropping what is buffered is right either way.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/preload/preload.h"

#include <stdio.h>

#ifdef __GLIBC__
extern FILE* all_streams __asm__("_IO_list_all") __attribute__((weak));
extern void drop_buffered(FILE* stream) __asm__("__fpurge") __attribute__((weak));

static void* way_back[5];

/* The tool sends the thread here, from wherever it is. */
static void abandon(void)
{
   __builtin_longjmp(way_back, 1);
}

HT_DEFINE(void, VG_WRAP_FUNCTION_ZU(VG_Z_LIBC_SONAME, __libc_freeres), (void))
{
   OrigFn original;
   VALGRIND_GET_ORIG_FN(original);
   if (&all_streams && drop_buffered)
      for (FILE* stream = all_streams; stream; stream = stream->_chain)
         drop_buffered(stream);
   if (!__builtin_setjmp(way_back)) {
      VALGRIND_DO_CLIENT_REQUEST_STMT(HT_USERREQ_FREERES, abandon, 0, 0, 0, 0);
      CALL_FN_v_v(original);
   }
   VALGRIND_DO_CLIENT_REQUEST_STMT(HT_USERREQ_FREERES, 0, 0, 0, 0, 0);
}
#endif
