/* The clock.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/host/clock.h"

#include "tool/compat.h"
#include "engine/model/timeline.h"

static uint64_t start_monotonic_us, start_unix_us;

static uint64_t read_us(Int clock)
{
   struct vki_timespec time;
   SysRes result = ht_syscall(__NR_clock_gettime, clock, &time);
   ht_assert(!sr_isError(result));
   return (uint64_t)time.tv_sec * 1000000 + (uint64_t)time.tv_nsec / 1000;
}

void ht_clock_init(void)
{
   start_monotonic_us = read_us(VKI_CLOCK_MONOTONIC);
   start_unix_us = read_us(VKI_CLOCK_REALTIME);
}

uint64_t ht_clock_now_us(void)
{
   ht_timeline_advance(read_us(VKI_CLOCK_MONOTONIC) - start_monotonic_us);
   return ht_timeline.now_us;
}

uint64_t ht_clock_start_monotonic_us(void)
{
   return start_monotonic_us;
}

uint64_t ht_clock_start_unix_us(void)
{
   return start_unix_us;
}
