/* Rewrites the profile during the run, so that a kill loses little: by the clock, for a small share
 * of the run's time, and before the program goes idle with a heap that has grown.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ENGINE_STORE_CHECKPOINTS_H
#define HT_ENGINE_STORE_CHECKPOINTS_H

#include "pub_tool_basics.h"

void ht_checkpoints_init(Bool on);

/* Each time a thread resumes, with the model's clock fresh. */
void ht_checkpoints_tick(void);

void ht_checkpoints_before_syscall(ThreadId tid, UInt number, const UWord* args);
void ht_checkpoints_after_syscall(ThreadId tid);
/* After ht_thread_end. */
void ht_checkpoints_thread_ended(ThreadId tid);
/* In the child. */
void ht_checkpoints_after_fork(void);

#endif
