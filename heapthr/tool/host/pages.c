/* tool/heap/pages.h, on Valgrind's core.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "tool/heap/pages.h"

#include "tool/compat.h"

#include "pub_tool_libcbase.h"

#define READ_WRITE (VKI_PROT_READ | VKI_PROT_WRITE)

/* The core would put the heap so low that ordinary 32-bit numbers look like pointers into it, and
 * hide leaks. From here up, even a pair of them seldom does. */
#define HIGH_ADDRESS ((uintptr_t)0x190000000ULL)

static uintptr_t map_anywhere(size_t szB, Int protection)
{
   SysRes result = VG_(am_mmap_client_heap)(szB, protection);
   return sr_isError(result) ? 0 : sr_Res(result);
}

static bool open_pages(uintptr_t start, size_t szB)
{
   if (sr_isError(ht_syscall(__NR_mprotect, start, szB, READ_WRITE)))
      return false;
   VG_(am_notify_mprotect)(start, szB, READ_WRITE);
   return true;
}

/* The core takes no hint, so this reserves enough to reach HIGH_ADDRESS, and keeps a part. */
static uintptr_t map_high(size_t szB)
{
   size_t reserved_szB = szB + HIGH_ADDRESS;
   uintptr_t reserved = map_anywhere(reserved_szB, VKI_PROT_NONE);
   if (!reserved)
      return 0;
   uintptr_t start = VG_MAX(reserved, HIGH_ADDRESS);
   if (start > reserved)
      ht_unmap(reserved, start - reserved);
   ht_unmap(start + szB, reserved + reserved_szB - (start + szB));
   if (open_pages(start, szB))
      return start;
   ht_unmap(start, szB);
   return 0;
}

uintptr_t ht_map(size_t szB)
{
   uintptr_t start = map_anywhere(szB, READ_WRITE);
   uintptr_t higher = start && start < HIGH_ADDRESS && VG_WORDSIZE == 8 ? map_high(szB) : 0;
   if (!higher)
      return start;
   ht_unmap(start, szB);
   return higher;
}

void ht_unmap(uintptr_t start, size_t szB)
{
   /* Translations of code that ran here can't be discarded from inside a helper call, and need not
    * be: code outside a file checks itself on x86, and is flushed by its writer elsewhere. */
   Bool held_code;
   VG_(am_munmap_client)(&held_code, start, szB);
}

void ht_unprotect(uintptr_t start, size_t szB)
{
   const NSegment* segment = VG_(am_find_nsegment)(start);
   if (segment && segment->hasR && segment->hasW && !segment->hasX &&
       segment->end >= start + szB - 1)
      return;
   open_pages(start, szB);
}

void ht_renew(uintptr_t start, size_t szB)
{
   VG_(am_mmap_anon_fixed_client)(start, szB, READ_WRITE);
}
