/* The agent's part in the leak search, which the collector makes.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_AGENT_SEARCH_H
#define HT_AGENT_SEARCH_H

#include "native/agent/session.h"

/* As the agent is loaded: tells that its globals and the allocator's are no roots. */
void ht_search_prepare(void);

/* Tells that this memory is now an allocator's or among the agent's globals, or no longer is. Any
 * thread may call it at any time, also before the session has begun. The pages of ht_agent_map need
 * no call: the kernel lists them as unreadable. */
void ht_search_set_no_root(const void* start, size_t szB, bool is_no_root);

/* Around a call to the collector that may search. In between, the thread's roots are those that it
 * had when the program called the agent or, with `in_exit_handler`, when it called exit. */
void ht_search_enter(bool in_exit_handler);
void ht_search_leave(void);

/* Lets the collector trace the process where Yama allows that only to a named one. A process can
 * name just one, so this does nothing once the program has named its own. */
void ht_search_admit_collector(HtShared* shared);
void ht_search_notice_own_tracer(void);

#endif
