/* The agent's calls: events whose sender waits for a reply.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_CALLS_H
#define HT_COLLECTOR_CALLS_H

#include "native/events.h"

/* All arguments come from the program. The payload has a zero after it. */
void ht_calls_handle(uint32_t sender, uint64_t kind, uint32_t box, const char* payload, size_t szB);

/* The status that a thread waiting in exit must use in place of its own, or 0. Says why. */
uint8_t ht_calls_exit_status(void);
/* Under --error-exitcode, gives the thread that status. Waits until the thread has read it, since
 * any thread that finds the recording over drops the shared memory. */
void ht_calls_answer_exit(uint8_t status);
/* In a forked collector, whose program is not the one that exits. */
void ht_calls_after_fork(void);

void ht_calls_exec_failed(bool was_bare);
/* Whether the profile was written for an exec that hasn't failed. */
bool ht_calls_in_exec(void);

#endif
