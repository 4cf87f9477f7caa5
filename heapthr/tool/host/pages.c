/* tool/heap/pages.h, on Valgrind's core.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "tool/heap/pages.h"

#include "tool/compat.h"

#include "pub_tool_libcbase.h"

#define READ_WRITE (VKI_PROT_READ | VKI_PROT_WRITE)
#if defined(VGA_x86)
#define MMAP_CALL __NR_mmap2
#else
#define MMAP_CALL __NR_mmap
#endif

/* The core would put the heap so low that ordinary 32-bit numbers look like pointers into it, and
 * hide leaks. From here up, even a pair of them seldom does. */
#define HIGH_ADDRESS ((uintptr_t)0x190000000ULL)

/* Pages with no access, which the kernel doesn't set up even after mlockall. */
static uintptr_t reserve(size_t szB)
{
   SysRes result = VG_(am_mmap_client_heap)(szB, VKI_PROT_NONE);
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
static uintptr_t reserve_high(size_t szB)
{
   size_t reserved_szB = szB + HIGH_ADDRESS;
   uintptr_t reserved = reserve(reserved_szB);
   if (!reserved)
      return 0;
   uintptr_t start = VG_MAX(reserved, HIGH_ADDRESS);
   if (start > reserved)
      ht_unmap(reserved, start - reserved);
   ht_unmap(start + szB, reserved + reserved_szB - (start + szB));
   return start;
}

uintptr_t ht_map(size_t szB)
{
   uintptr_t start = reserve(szB);
   uintptr_t higher = start && start < HIGH_ADDRESS && VG_WORDSIZE == 8 ? reserve_high(szB) : 0;
   if (higher) {
      ht_unmap(start, szB);
      start = higher;
   }
   if (!start || open_pages(start, szB))
      return start;
   ht_unmap(start, szB);
   return 0;
}

bool ht_can_map(size_t szB)
{
   szB = ht_page_up(szB);
   const uintptr_t start = reserve(szB);
   if (start)
      ht_unmap(start, szB);
   return start != 0;
}

void ht_unmap(uintptr_t start, size_t szB)
{
   /* Translations of code that ran here can't be discarded from inside a helper call, and need not
    * be: code outside a file checks itself on x86, and is flushed by its writer elsewhere. */
   Bool held_code;
   VG_(am_munmap_client)(&held_code, start, szB);
}

/* The core ends the run if it is told to forget a page that is no guard. */
static void forget_guards(uintptr_t start, size_t szB)
{
   if (!VG_(am_notify_madv_guard) || !VG_(is_guarded))
      return;
   for (uintptr_t page = start; page < start + szB; page += VKI_PAGE_SIZE)
      if (VG_(is_guarded)(page))
         VG_(am_notify_madv_guard)(page, VKI_PAGE_SIZE, False);
}

void ht_renew(uintptr_t start, size_t szB)
{
   forget_guards(start, szB);
   VG_(am_notify_mprotect)(start, szB, READ_WRITE);
   /* Where the core still sees the heap's own pages, it need not be told. It would make a segment
    * of each renewed range, and its table of segments is limited. */
   const NSegment* segment = VG_(am_find_nsegment)(start);
   const UWord flags = VKI_MAP_FIXED | VKI_MAP_PRIVATE | VKI_MAP_ANONYMOUS;
   if (segment && segment->isCH && segment->end >= start + szB - 1)
      ht_syscall(MMAP_CALL, start, szB, READ_WRITE, flags, -1, 0);
   else
      VG_(am_mmap_anon_fixed_client)(start, szB, READ_WRITE);
}
