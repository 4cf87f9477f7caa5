/* The threads that were running before an attach. They are in the profile from its start, in order
 * of age, even if they never allocate. Each has a provisional slot until its first event tells
 * which slot the agent has given it.
 *
 * Without an attach, nothing here has any effect.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_OLDER_THREADS_H
#define HT_COLLECTOR_OLDER_THREADS_H

#include "native/events.h"

/* After the engine has started. */
void ht_older_threads_list(int pid);

/* Before a birth is handled: moves any other thread out of its slot, and the thread that it is
 * about, if that is an older one, into it. */
void ht_older_threads_make_way(const HtThreadBirth* birth);

/* Our number for a thread that knows itself as `lwp`, in its own pid namespace. 0 if it has ended.
 */
uint32_t ht_lwp_from_program(uint32_t lwp);

#endif
