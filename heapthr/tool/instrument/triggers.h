/* Verbs that run when a thread enters or leaves a function named on the command line.
 *
 * Only a thread's outermost call of a function counts. The thread has left it once it has returned,
 * jumped or thrown out of it, or ended. A function that it tail-calls is still inside.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_INSTRUMENT_TRIGGERS_H
#define HT_TOOL_INSTRUMENT_TRIGGERS_H

#include "pub_tool_basics.h"
#include "pub_tool_tooliface.h"

/* Call only if triggers exist, and before ht_shortcut_instrument. */
IRSB* ht_triggers_instrument(IRSB* block, const VexGuestLayout* layout);

void ht_triggers_thread_started(ThreadId tid);
/* Call before ht_thread_end. A thread that vanishes in a fork needs no call. */
void ht_triggers_thread_ended(ThreadId tid);

#endif
