/* The notes on the recording itself: what it has missed, and how it has slowed the program.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_RECORDING_NOTES_H
#define HT_COLLECTOR_RECORDING_NOTES_H

#include <stdint.h>

/* Brings them up to date. Call it before a write. */
void ht_recording_notes_refresh(void);

/* Notes that the recording ended before the program, at this time of the monotonic clock. A time
 * in the future stands for now. `why` has no full stop. */
void ht_recording_notes_cut(uint64_t when_us, const char* why);

#endif
