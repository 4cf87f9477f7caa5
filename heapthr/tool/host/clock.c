/* The clock.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "tool/host/clock.h"

#include "engine/base/descriptors.h"
#include "engine/track/track.h"

uint64_t ht_clock_now_us(void)
{
   return ht_stopwatch_us() - ht_process()->start_monotonic_us;
}

void ht_clock_tell(void)
{
   ht_track_time(ht_clock_now_us());
}
