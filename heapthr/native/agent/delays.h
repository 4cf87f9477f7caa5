/* Tells whether the kernel may have worked for a thread between two of its events.
 *
 * No page fault or system call takes under a third of a microsecond, together with its sample. So
 * where events are closer than that, --kernel=yes needs no time for them, and the processor's own
 * counter is far cheaper to read than the clock is to send.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_AGENT_DELAYS_H
#define HT_AGENT_DELAYS_H

#include "native/agent/session.h"

/* Even the counter is too slow to read for every event. Allocators cut up a fresh page from its
 * start, so a block that lies within one page, with room for headers, is not the first to touch it.
 * Samples from around its event can wait for a later mark. A size of 0 is unknown. */
HT_INLINE bool ht_may_touch_new_page(HtCell event)
{
   enum { SMALLEST_PAGE_szB = 4096, HEADER_szB = 32 };
   const uint64_t start = ht_cell_value(event) - HEADER_szB, szB = ht_cell_size(event);
   return szB == 0 || start % SMALLEST_PAGE_szB + szB + 2 * HEADER_szB >= SMALLEST_PAGE_szB;
}

/* Whether enough time for that has passed since the calling thread last asked. */
HT_INLINE bool ht_thread_was_delayed(void)
{
#if defined(__x86_64__)
   const uint64_t tick = __builtin_ia32_rdtsc(), least_ticks = 1400;
#else
   uint64_t tick = 0, ticks_per_second = 0;
   __asm__ volatile("mrs %0, cntvct_el0\n mrs %1, cntfrq_el0" : "=r"(tick), "=r"(ticks_per_second));
   const uint64_t least_ticks = ticks_per_second / 3000000;
#endif
   const uint32_t ticks = (uint32_t)tick - ht_self.last_tick;
   ht_self.last_tick = (uint32_t)tick;
   return ticks >= least_ticks;
}

#endif
