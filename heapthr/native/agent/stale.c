/* A program may protect whole pages of a block, and free it so. The allocator hands those pages out
 * again as they are.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/stale.h"

#include "native/agent/session.h"
#include "native/agent/usable_size.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { POPULATE_WRITE = 23, LEAST_DROPPED_szB = 128 << 10 };

void ht_stale_clear(void* block, size_t szB)
{
   const uintptr_t page_szB = (uintptr_t)getpagesize(), start = (uintptr_t)block, end = start + szB;
   const uintptr_t first = (start + page_szB - 1) & -page_szB, last = end & -page_szB;
   if (first >= last || (szB < LEAST_DROPPED_szB &&
                         ht_system(SYS_madvise, first, last - first, POPULATE_WRITE) == 0)) {
      memset(block, 0, szB);
      return;
   }
   ht_system(SYS_madvise, first, last - first, MADV_DONTNEED);
   memset(block, 0, first - start);
   memset((void*)last, 0, end - last);
}

void ht_stale_clear_resized(void* block, size_t szB, size_t old_room_szB)
{
   const size_t kept_szB = szB < old_room_szB ? szB : old_room_szB;
   const size_t usable_szB = old_room_szB == SIZE_MAX ? SIZE_MAX : ht_usable_szB(block);
   const size_t room_szB = usable_szB == SIZE_MAX ? szB : usable_szB;
   if (room_szB > kept_szB)
      ht_stale_clear((char*)block + kept_szB, room_szB - kept_szB);
}

/* The unwinder needs more stack than this, so every thread that allocates has it. */
__attribute__((noinline)) void ht_stale_scrub(void)
{
#if defined(__x86_64__)
   __asm__ volatile("lea -1024(%%rsp), %%rdi; mov $1024, %%ecx; xor %%eax, %%eax; rep stosb\n"
                    "xor %%edi, %%edi; xor %%esi, %%esi; xor %%edx, %%edx; xor %%r8d, %%r8d\n"
                    "xor %%r9d, %%r9d; xor %%r10d, %%r10d; xor %%r11d, %%r11d"
                    :
                    :
                    : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "memory", "cc");
#endif
}
