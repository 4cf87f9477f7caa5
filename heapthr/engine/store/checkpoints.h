/* When to rewrite the profile during the run, so that a kill loses little: by the clock, for a
 * small share of the run's time, and before the program goes idle with a heap that has grown.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_STORE_CHECKPOINTS_H
#define HT_STORE_CHECKPOINTS_H

#include "engine/host/port.h"

/* By the model's clock. It is one comparison when none is due. */
bool ht_checkpoint_is_due(void);
/* Whether a checkpoint is worth writing now, if the program is about to go idle. */
bool ht_checkpoints_heap_has_grown(void);
uint64_t ht_checkpoints_expected_cost_us(void);

void ht_checkpoints_written(bool stored);
/* In the child. */
void ht_checkpoints_after_fork(void);

#endif
