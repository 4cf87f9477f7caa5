/* The collector's life: from a memfd and a process to the last write.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_COLLECT_H
#define HT_COLLECTOR_COLLECT_H

#include "engine/track/track.h"
#include "native/collector/process.h"
#include "native/events.h"

/* Maps a memfd that came from the process or will go to it, and has `handles` watch that. NULL if
 * it is none of ours. The caller closes `memfd`. */
HtShared* ht_collect_map(HtHandles* handles, int memfd);

/* Starts the engine, after the options are settled and ht_process_start. Ends the process if the
 * output can't be written. */
void ht_collect_start_engine(void);
/* Makes `shared` ready for the agent to begin a session in. */
void ht_collect_open(HtShared* shared);
/* Records until the program ends. A handler of watcher.h may end it sooner, by ht_collect_stop. */
__attribute__((noreturn)) void ht_collect_run(void);

/* Handles what the agent has sent so far, and finishes. */
__attribute__((noreturn)) void ht_collect_stop(HtWriteReason reason, int signal);
/* The last write and the summary. Lets the program go on, and ends the collector. */
__attribute__((noreturn)) void ht_collect_finish(HtWriteReason reason, int signal);

/* In a forked collector: leaves the parent, and records the child from now on. */
void ht_collect_move_to_child(HtHandles handles, HtShared* shared, const HtJoin* join);

#endif
