/* Tells from a system call whether its thread is about to wait. In doubt it says yes: a needless
 * write costs a moment, and a missed one the profile.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_OUTPUT_WAITS_H
#define HT_OUTPUT_WAITS_H

#include "port.h"

#include "pub_tool_basics.h"

#define HT_FOREVER UINT64_MAX

/* By the number alone, and quick. */
Bool ht_call_may_wait(UInt number);
/* For a call that may: how long at most, or 0 if it will return at once. It may ask the kernel. */
uint64_t ht_call_wait_us(UInt number, const UWord* args);

/* Whether a thread's call has already returned, so that it only waits for its turn to run. */
Bool ht_lwp_has_woken(UInt lwp);

#endif
