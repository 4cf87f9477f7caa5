/* A line on the terminal that shows how far a slow write has come, and is then erased.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_BASE_PROGRESS_H
#define HT_BASE_PROGRESS_H

#include "engine/host/port.h"

/* Call before the program runs: only the terminal that it starts with is written to. */
void ht_progress_init(void);

void ht_progress_begin(void);
/* Reads the clock, so call it for every few hundred steps. */
void ht_progress(const char* stage, uint64_t done, uint64_t total);
void ht_progress_end(void);

#endif
