/* Forks. A child makes a memfd of its own, and sends it to its parent's collector, which forks too.
 * Neither process waits for that.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_AGENT_FORK_H
#define HT_AGENT_FORK_H

#include "native/events.h"

/* Registers the handlers. That takes a lock of libc's, so it can't be done inside malloc. */
void ht_fork_watch(void);

/* Begins the session of a new child. After a raw clone, the child's first event leads here. */
void ht_fork_join(void);

/* Whether this is a forked child that has done next to nothing, and so needs no profile. */
bool ht_fork_is_bare(HtShared* shared);

#endif
