/* Which threads count their new blocks. This module alone sets ht_threads[slot].collecting.
 *
 * The latest of these events decides:
 *  - Start and stop set every thread, wherever it is.
 *  - Entering a --toggle-collect function sets the thread to the opposite of --collect-atstart.
 *  - Leaving it sets the thread back: to the last start or stop, or else to what it began with.
 * A thread begins as its creator then stood.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TRACK_COLLECT_H
#define HT_TRACK_COLLECT_H

#include "engine/host/process.h"

void ht_collect_init(void);
/* Call after ht_thread_start. The first thread's `creator` is HT_NO_SLOT. */
void ht_collect_thread_started(HtSlot slot, HtSlot creator);

/* Start or stop. */
void ht_collect_set_all(bool on);

/* These nest, and only the outermost pair has an effect. */
void ht_collect_enter_toggle(HtSlot slot);
void ht_collect_leave_toggle(HtSlot slot);

#endif
