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

static inline bool ht_own_stack_is_known_at(const HtOwnStack* own, uintptr_t sp)
{
   return HT_LIKELY(own->top - sp - 1 < own->known_szB);
}

static inline HtOrigin ht_origin_on_own_stack(const HtOwnStack* own, HtRegisters registers)
{
   return (HtOrigin){registers, own->top - sizeof(uintptr_t), own->top - registers.sp};
}

/* On any other stack than the thread's own, nothing is kept from one call to the next, since it may
 * be unmapped by then. Only the page of sp is taken as readable. */
static inline HtOrigin ht_origin_at(HtOwnStack* own, HtRegisters registers)
{
   const uintptr_t sp = registers.sp;
   if (ht_own_stack_is_known_at(own, sp) || ht_own_stack_grows_to(own, sp))
      return ht_origin_on_own_stack(own, registers);
   return (HtOrigin){registers, (sp | (HT_PROBED_PAGE_szB - 1)) + 1 - sizeof sp, 0};
}

#endif
