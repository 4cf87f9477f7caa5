/* Time since the program's start, from the monotonic clock. A forked child keeps its parent's
 * start.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_TOOL_HOST_CLOCK_H
#define HT_TOOL_HOST_CLOCK_H

#include "engine/model/settings.h"

/* Reads the clock, which costs a system call. It changes nothing. */
uint64_t ht_clock_now_us(void);
/* Reads the clock, and gives the time to the engine. */
void ht_clock_tell(void);

/* Call this before the event of a block. Only --lifetimes and --log-allocs need its exact time.
 * Otherwise the time at which a thread last resumed will do. */
static inline void ht_clock_tell_if_exact(void)
{
   if (HT_UNLIKELY(ht_clo.lifetimes || ht_clo.log_allocs))
      ht_clock_tell();
}

#endif
