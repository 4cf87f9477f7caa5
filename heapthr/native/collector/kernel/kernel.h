/* --kernel=yes: page faults, and the kernel's time on memory. docs/kernel.md has the whole picture.
 *
 * The kernel's samples are merged into the agent's events by time. A thread that the kernel has
 * worked for was delayed, and the agent sends a mark of the clock after every delay. So a sample
 * that is charged at the first later mark comes between the right two events of its thread.
 *
 * Without the option, these calls do nothing.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_KERNEL_KERNEL_H
#define HT_KERNEL_KERNEL_H

#include "engine/host/process.h"
#include "native/events.h"

/* Before the program goes on; and again in a forked collector. */
void ht_kernel_start(void);

/* Fetches the kernel's new samples. Call it after taking events or reading the clock, and before
 * passing those times to ht_kernel_time, so that no earlier sample is missing. */
void ht_kernel_fetch(void);
/* Charges the samples up to this time of the monotonic clock. The backlog must be settled. */
void ht_kernel_time(uint64_t time_ns);
/* Whether this event is the mark of a delay in which the kernel took no sample. Most are. */
bool ht_kernel_can_skip(HtCell event);

/* After these events of blocks were handled. */
void ht_kernel_after_blocks(const HtCell* cell, const HtCell* end);
void ht_kernel_before_mapping(HtSlot slot, uint64_t call, const HtMapping* mapping);
void ht_kernel_after_mapping(HtSlot slot, uint64_t call, const HtMapping* mapping);
void ht_kernel_before_fork(void);

/* Brings the notes up to date, and charges the samples that have waited long. */
void ht_kernel_refresh(void);
/* Charges all that is left, before a program's last write. */
void ht_kernel_flush(void);

#endif
