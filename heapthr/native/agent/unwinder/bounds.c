/* A stack is the thread's own if every page can be read from sp up to the top. The top is the
 * thread's descriptor, which glibc puts there, or for the main thread the first stack pointer.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/unwinder/bounds.h"

#include "native/shared.h"

#include <errno.h>
#include <pthread.h>

enum {
   PAGE_MASK = HT_PROBED_PAGE_szB - 1,
   DEEPEST_OWN_STACK_szB = 1 << 30,
   LARGEST_FRAME_szB = 64 << 20,
   NEAR_szB = 16 * HT_PROBED_PAGE_szB,
   KERNEL_SIGSET_szB = 8,
};

extern void* __libc_stack_end;

/* The kernel reads the new signal mask before it finds that the request is invalid. This call needs
 * no descriptor, and nearly all seccomp filters allow it. Under one that doesn't, a stack ends at
 * the first page that is not yet known. */
static bool page_is_readable(uintptr_t address)
{
   const uintptr_t page = address & ~(uintptr_t)PAGE_MASK;
   return page != 0 && ht_system(SYS_rt_sigprocmask, -1, page, NULL, KERNEL_SIGSET_szB) == -EINVAL;
}

/* The first address from `start` on that can't be read, or `end`. */
static uintptr_t readable_until(uintptr_t start, uintptr_t end)
{
   uintptr_t at = start;
   while (at < end && page_is_readable(at))
      at = (at | PAGE_MASK) + 1;
   return HT_MIN(at, end);
}

bool ht_is_readable(uintptr_t start, size_t szB)
{
   return start + szB >= start && readable_until(start, start + szB) == start + szB;
}

HtOwnStack ht_own_stack(void)
{
   const uintptr_t here = (uintptr_t)__builtin_frame_address(0);
   const uintptr_t descriptor = (uintptr_t)pthread_self();
   return (HtOwnStack){.top = descriptor > here ? descriptor : (uintptr_t)__libc_stack_end};
}

bool ht_own_stack_grows_to(HtOwnStack* own, uintptr_t sp)
{
   if (sp <= own->floor || sp >= own->top || own->top - sp > DEEPEST_OWN_STACK_szB)
      return false;
   const uintptr_t start = sp & ~(uintptr_t)PAGE_MASK, known = own->top - own->known_szB;
   const uintptr_t gap = readable_until(start, known);
   if (gap < known) {
      own->floor = gap;
      return false;
   }
   own->known_szB = own->top - start;
   return true;
}

bool ht_origin_reaches(HtOrigin* origin, uintptr_t address)
{
   const uintptr_t distance = address - origin->last_word;
   if (origin->depth != 0 || distance > LARGEST_FRAME_szB)
      return false;
   if (distance > NEAR_szB)
      return ht_is_readable(address, sizeof address);
   const uintptr_t end = ((address + sizeof address - 1) | PAGE_MASK) + 1;
   origin->last_word = readable_until(origin->last_word + sizeof address, end) - sizeof address;
   return address <= origin->last_word;
}
