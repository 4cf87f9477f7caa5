/* Time since the program's start, from the monotonic clock. A forked child keeps its parent's
 * start.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_HOST_CLOCK_H
#define HT_TOOL_HOST_CLOCK_H

#include "engine/host/port.h"

void ht_clock_init(void);

/* Reads the clock, which costs a system call, and moves the model's clock up to it. */
uint64_t ht_clock_now_us(void);

uint64_t ht_clock_start_monotonic_us(void);
uint64_t ht_clock_start_unix_us(void);

#endif
