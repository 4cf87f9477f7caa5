/* Loading the agent into a running process, and starting a session there.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ATTACH_INJECT_H
#define HT_ATTACH_INJECT_H

#include "native/attach/inspect.h"
#include "native/events.h"

/* Makes an empty memfd of the program's into the shared memory, ready for a session, or returns
 * NULL. A thread of the program waits meanwhile. */
typedef HtShared* HtPrepare(int memfd);

/* Returns NULL, or a refusal. `prepare` is called at most once. */
const char* ht_inject(HtTarget* target, int pidfd, const char* agent, HtPrepare* prepare);

#endif
