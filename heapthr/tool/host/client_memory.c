/* The core's map of the address space rules out most bad pointers. It can't know of a file mapping
 * that reaches past the file's end, so the copy also runs under a fault catcher.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/host/client_memory.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcsetjmp.h"
#include "pub_tool_vki.h"
#include "pub_tool_libcsignal.h"
#include "pub_tool_signals.h"

static VG_MINIMAL_JMP_BUF(before_copy);

static void on_fault(Int signal, Addr address)
{
   /* Leaving the handler by a jump would leave its signal blocked. */
   vki_sigset_t mask;
   VG_(sigprocmask)(VKI_SIG_SETMASK, NULL, &mask);
   VG_(sigdelset)(&mask, VKI_SIGSEGV);
   VG_(sigdelset)(&mask, VKI_SIGBUS);
   VG_(sigdelset)(&mask, VKI_SIGFPE);
   VG_(sigdelset)(&mask, VKI_SIGILL);
   VG_(sigdelset)(&mask, VKI_SIGTRAP);
   VG_(sigprocmask)(VKI_SIG_SETMASK, &mask, NULL);
   VG_MINIMAL_LONGJMP(before_copy);
}

static Bool copy(void* to, const void* from, SizeT szB)
{
   static fault_catcher_t earlier;
   earlier = VG_(set_fault_catcher)(on_fault);
   if (VG_MINIMAL_SETJMP(before_copy) != 0) {
      VG_(set_fault_catcher)(earlier);
      return False;
   }
   VG_(memcpy)(to, from, szB);
   VG_(set_fault_catcher)(earlier);
   return True;
}

/* Reading a device can hang, or act on it. */
Bool ht_is_device(const NSegment* segment)
{
   if (segment->kind != SkFileC || !(VKI_S_ISCHR(segment->mode) || VKI_S_ISBLK(segment->mode)))
      return False;
   const HChar* path = VG_(am_get_filename)(segment);
   return !path || !VG_STREQ(path, "/dev/zero");
}

static Bool is_open(Addr start, SizeT szB, UInt protection)
{
   return start + szB > start && VG_(am_is_valid_for_client)(start, szB, protection) &&
          !ht_is_device(VG_(am_find_nsegment)(start));
}

bool ht_memory_read(void* to, uintptr_t from, size_t szB)
{
   return is_open(from, szB, VKI_PROT_READ) && copy(to, (const void*)from, szB);
}

Bool ht_client_write(Addr to, const void* from, SizeT szB)
{
   return is_open(to, szB, VKI_PROT_WRITE) && copy((void*)to, from, szB);
}

Bool ht_client_string(HChar* to, Addr from, SizeT room)
{
   SizeT length = 0;
   /* Page by page, since the one after the string's end may not be there. */
   while (length < room - 1) {
      const SizeT in_page = VKI_PAGE_SIZE - (from + length) % VKI_PAGE_SIZE;
      const SizeT szB = VG_MIN(in_page, room - 1 - length);
      if (!ht_memory_read(to + length, from + length, szB))
         break;
      to[length + szB] = '\0';
      if (VG_(strlen)(to + length) < szB)
         return True;
      length += szB;
   }
   return length > 0;
}
