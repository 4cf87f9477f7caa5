/* Charges the kernel's samples to sites.
 *
 * A fault goes to the site of the block or mapping that it lies in. Time goes to a site with that
 * block's stack, but with the thread that spent the time, and with the kernel's stack in its tag.
 *
 * The kernel may work for a block before the block's event, as when calloc clears it. Such a sample
 * waits for its thread's next event. It may also work after the event of a free.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_KERNEL_CHARGES_H
#define HT_KERNEL_CHARGES_H

#include "engine/host/blocks.h"
#include "engine/host/process.h"
#include "native/collector/kernel/perf.h"

/* For a sample that came after all the events that were handled, and before the others. */
void ht_charge(const HtPerfSample* sample);

/* How many running threads have samples that wait, and whether this one has. */
extern uint32_t ht_n_waiting_threads;
bool ht_thread_has_waiting_samples(HtSlot slot);
/* Charges them, now that the thread's next event has made this block or mapping, or NULL. */
void ht_charge_waiting(HtSlot slot, const HtBlock* made);
/* Gives up on the threads whose last sample is older than this. */
void ht_charge_older(uint64_t time_ns);

/* For a forked collector. */
void ht_charges_forget(void);

#endif
