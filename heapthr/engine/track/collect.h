/* Which threads count their new blocks. This module alone sets ht_threads[tid].collecting.
 *
 * The latest of these events decides:
 *  - Start and stop set every thread, wherever it is.
 *  - Entering a --toggle-collect function sets the thread to the opposite of --collect-atstart.
 *  - Leaving it sets the thread back: to the last start or stop, or else to what it began with.
 * A thread begins as its creator then stood.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ENGINE_TRACK_COLLECT_H
#define HT_ENGINE_TRACK_COLLECT_H

#include "pub_tool_basics.h"

void ht_collect_init(Bool at_start);
/* Call after ht_thread_start. The first thread's `creator` is VG_INVALID_THREADID. */
void ht_collect_thread_started(ThreadId tid, ThreadId creator);

/* Start or stop. */
void ht_collect_set_all(Bool on);

/* These nest, and only the outermost pair has an effect. */
void ht_collect_enter_toggle(ThreadId tid);
void ht_collect_leave_toggle(ThreadId tid);

#endif
