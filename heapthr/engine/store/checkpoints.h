/* When to rewrite the profile during the run, so that a kill loses little. There are three rules,
 * which docs/kills.md states for users: by the clock, by growth, and before the program goes idle.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_STORE_CHECKPOINTS_H
#define HT_STORE_CHECKPOINTS_H

#include "engine/model/timeline.h"

/* Whether one is due by the clock or by growth. It takes a few comparisons when none is. */
bool ht_checkpoint_is_due(void);

/* By growth alone, for the moment after an allocation: a burst can fill the memory between two
 * ticks. The variable is public only so that the first comparison can be inlined. */
extern uint64_t ht_checkpoints_next_look_szB;
bool ht_checkpoints_look_at_growth(void);

static inline bool ht_checkpoint_is_due_by_growth(void)
{
   return HT_UNLIKELY(ht_timeline.live_bytes >= ht_checkpoints_next_look_szB) &&
          ht_checkpoints_look_at_growth();
}

/* Whether a checkpoint is worth writing now, if the program is about to go idle. */
bool ht_checkpoint_is_due_before_idle(void);
/* The same, where the program may go idle but more likely runs on. Such writes are rate-limited. */
bool ht_checkpoint_is_due_in_doubt(void);
uint64_t ht_checkpoints_expected_cost_us(void);

/* Tells of a change in the bytes that the program has mapped. */
void ht_checkpoints_note_mapped(int64_t change);
/* Makes the three rules measure from now on. Call it after a write of any kind, or with a cost of 0
 * where a write was skipped. */
void ht_checkpoints_count_from_now(uint64_t cost_us);
void ht_checkpoints_written(bool stored);
/* Call this in a forked child. */
void ht_checkpoints_after_fork(void);

#endif
