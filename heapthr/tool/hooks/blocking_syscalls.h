/* Tells from a system call whether its thread is about to wait. In doubt it says yes: a needless
 * write costs a moment, and a missed one the profile.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_HOOKS_BLOCKING_SYSCALLS_H
#define HT_TOOL_HOOKS_BLOCKING_SYSCALLS_H

#include "engine/host/port.h"

#include "pub_tool_basics.h"

#define HT_FOREVER UINT64_MAX
/* The call looks ready, but the kernel doesn't tell enough to be sure. */
#define HT_PERHAPS (UINT64_MAX - 1)

/* These two go by the call's number and arguments alone, so they are quick. */
Bool ht_call_may_wait(UInt number);
Bool ht_call_only_wakes(UInt number, const UWord* args);
/* Whether a futex call with these arguments sleeps while the word has the value that it names. */
Bool ht_futex_sleeps(const UWord* args);
/* Whether the call is futex, and wakes sleepers of this process alone. It returns their number. */
Bool ht_call_wakes_own_threads(UInt number, const UWord* args);
/* Whether it is one of those that such a wake can end. */
Bool ht_call_sleeps_on_futex(UInt number, const UWord* args);
/* For a call that may wait, and does more than wake: how long at most, HT_PERHAPS, or 0 if it
 * will return at once. It may ask the kernel. */
uint64_t ht_call_wait_us(UInt number, const UWord* args);

/* Whether a thread's call has already returned, so that it only waits for its turn to run. While
 * that is unclear it waits, and takes the time from `*patience_us`. */
Bool ht_lwp_has_woken(UInt lwp, uint64_t* patience_us);

#endif
