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

typedef enum {
   HT_SNAPSHOT_BEFORE,
   HT_SNAPSHOT_AFTER,
   HT_TOGGLE_COLLECT,
   HT_N_TRIGGER_KINDS
} HtTriggerKind;

/* Call while the options are read. `pattern` is kept, not copied. */
void ht_triggers_add(HtTriggerKind kind, const HChar* pattern);

Bool ht_triggers_exist(void);

/* Call only if triggers exist, and before ht_shortcut_instrument. */
IRSB* ht_triggers_instrument(IRSB* block, const VexGuestLayout* layout);

void ht_triggers_thread_started(ThreadId tid);
/* Call before ht_thread_end. A thread that vanishes in a fork needs no call. */
void ht_triggers_thread_ended(ThreadId tid);

/* Call at exit, before the write: leaves a note on the patterns that never matched. */
void ht_triggers_note_unmatched(void);

#endif
