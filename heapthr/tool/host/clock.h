/* Time since the program's start, from the monotonic clock. A forked child keeps its parent's
 * start.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_TOOL_HOST_CLOCK_H
#define HT_TOOL_HOST_CLOCK_H

#include "engine/model/settings.h"

/* Reads the clock, which costs a system call. It changes nothing. */
uint64_t ht_clock_now_us(void);
/* Reads it, and tells the engine. */
void ht_clock_tell(void);

/* Before the event of a block. Without these two options, the time of the last resumption serves.
 */
static inline void ht_clock_tell_if_exact(void)
{
   if (HT_UNLIKELY(ht_clo.lifetimes || ht_clo.log_allocs))
      ht_clock_tell();
}

#endif
