/* Tells the pages that the kernel sets up again and again.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_KERNEL_REPEATS_H
#define HT_KERNEL_REPEATS_H

#include <stdbool.h>
#include <stdint.h>

/* Counts a fault, and says whether its page has had two before. Two can come of one use: a read,
 * and then a write. */
bool ht_fault_is_repeat(uintptr_t address);

/* After a fork every page faults anew, though none was unmapped. */
void ht_repeats_forget(void);

#endif
