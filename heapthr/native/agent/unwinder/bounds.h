/* How much of a stack can be read. The kernel is asked, page by page, since pthread_getattr_np
 * allocates and knows nothing of coroutines.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_NATIVE_AGENT_UNWINDER_BOUNDS_H
#define HT_NATIVE_AGENT_UNWINDER_BOUNDS_H

#include "unwind/origin.h"

/* What is known of a thread's own stack. When zeroed, the thread has none. */
typedef struct {
   uintptr_t top;
   uintptr_t known_szB; /* this much below the top can be read */
   uintptr_t floor;     /* no address up to this one is part of it */
} HtOwnStack;

/* Of the calling thread. */
HtOwnStack ht_own_stack(void);
bool ht_own_stack_grows_to(HtOwnStack* own, uintptr_t sp);

/* Takes a system call for each page. */
bool ht_is_readable(uintptr_t start, size_t szB);

/* The smallest of any platform. */
enum { HT_PROBED_PAGE_szB = 4096 };

/* On any other stack than the thread's own, nothing is kept from one call to the next, since it may
 * be unmapped by then. Only the page of sp is taken as readable. */
static inline HtOrigin ht_origin_at(HtOwnStack* own, HtRegisters registers)
{
   const uintptr_t sp = registers.sp, depth = own->top - sp;
   if (HT_LIKELY(depth - 1 < own->known_szB) || ht_own_stack_grows_to(own, sp))
      return (HtOrigin){registers, own->top - sizeof sp, depth};
   return (HtOrigin){registers, (sp | (HT_PROBED_PAGE_szB - 1)) + 1 - sizeof sp, 0};
}

#endif
