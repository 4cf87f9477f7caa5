/* The core's map of the address space rules out most bad pointers. It doesn't know of guard pages
 * made by madvise, of pages that a fork left out, or of a file mapping that reaches past the file's
 * end. So every copy also runs under a fault catcher.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/host/client_memory.h"

#include "tool/compat.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcsetjmp.h"
#include "pub_tool_vki.h"
#include "pub_tool_libcsignal.h"
#include "pub_tool_signals.h"

static VG_MINIMAL_JMP_BUF(before_copy);

static void unblock_faults(void)
{
   vki_sigset_t mask;
   VG_(sigprocmask)(VKI_SIG_SETMASK, NULL, &mask);
   VG_(sigdelset)(&mask, VKI_SIGSEGV);
   VG_(sigdelset)(&mask, VKI_SIGBUS);
   VG_(sigdelset)(&mask, VKI_SIGFPE);
   VG_(sigdelset)(&mask, VKI_SIGILL);
   VG_(sigdelset)(&mask, VKI_SIGTRAP);
   VG_(sigprocmask)(VKI_SIG_SETMASK, &mask, NULL);
}

static void on_fault(Int signal, Addr address)
{
   unblock_faults(); /* leaving the handler by a jump would leave its signal blocked */
   VG_MINIMAL_LONGJMP(before_copy);
}

Bool ht_client_copy(void* to, const void* from, SizeT szB)
{
   static fault_catcher_t earlier;
   static Bool was_in_code, is_copied;
   /* At a breakpoint, gdb's commands run inside translated code, where the core allows no catcher.
    */
   was_in_code = VG_(in_generated_code);
   VG_(in_generated_code) = is_copied = False;
   earlier = VG_(set_fault_catcher)(on_fault);
   if (VG_MINIMAL_SETJMP(before_copy) == 0) {
      VG_(memcpy)(to, from, szB);
      is_copied = True;
   }
   VG_(set_fault_catcher)(earlier);
   VG_(in_generated_code) = was_in_code;
   return is_copied;
}

/* The core has one handler for all faults. It drops it only for the signal that the program dies
 * of, so one of two others still has it. */
void ht_client_restore_fault_handler(void)
{
   const Int donors[] = {VKI_SIGILL, VKI_SIGFPE};
   for (UInt i = 0; i < HT_COUNT_OF(donors); i++) {
      vki_sigaction_fromK_t action;
      if (ht_call(__NR_rt_sigaction, donors[i], NULL, &action, sizeof action.sa_mask) == 0 &&
          action.ksa_handler != VKI_SIG_DFL) {
         ht_call(__NR_rt_sigaction, VKI_SIGSEGV, &action, NULL, sizeof action.sa_mask);
         ht_call(__NR_rt_sigaction, VKI_SIGBUS, &action, NULL, sizeof action.sa_mask);
      }
   }
   unblock_faults();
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
   return is_open(from, szB, VKI_PROT_READ) && ht_client_copy(to, (const void*)from, szB);
}

Bool ht_client_write(Addr to, const void* from, SizeT szB)
{
   return is_open(to, szB, VKI_PROT_WRITE) && ht_client_copy((void*)to, from, szB);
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
