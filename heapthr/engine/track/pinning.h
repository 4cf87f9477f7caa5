/* --resident=yes, where the program has its own allocator: divides the resident set into parts, and
 * charges the allocator's unused bytes to the live blocks that border them.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TRACK_PINNING_H
#define HT_TRACK_PINNING_H

#include "engine/host/process.h"

/* Turns on the features that this recording can give. */
void ht_pinning_init(void);

/* The thread in this slot runs on the stack that holds `sp`. */
void ht_pinning_note_stack(HtSlot slot, uintptr_t sp);

/* Adds a division, and sets the pinned bytes and live pages of each site. It pages nothing in.
 * If the program can't be measured, the figures stay as they were, and a note says so. */
void ht_pinning_measure(void);

#endif
