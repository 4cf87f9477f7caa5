/* Finding a thread that can call dlopen and malloc from where it is.
 *
 * That is one with no frame in the loader, the allocator or the agent, in no signal handler and no
 * callback of libc's, and either outside libc or waiting in a system call. It is on its own stack,
 * with room to spare. Threads are stopped one at a time, those that wait first.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ATTACH_SAFE_PLACE_H
#define HT_ATTACH_SAFE_PLACE_H

#include "native/attach/hold.h"

/* Returns 0 with such a thread held, or ETIMEDOUT, or an errno of ptrace's. */
int ht_hold_at_safe_place(HtTracee* tracee, HtHold* hold, uint64_t deadline_us);

#endif
