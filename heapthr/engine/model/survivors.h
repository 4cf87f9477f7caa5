/* Late frees: those of blocks that were born in an earlier phase (see phases.h). With the counters
 * in the snapshots, they tell which of a window's blocks survive to a later named snapshot.
 *
 * Only --lifetimes=yes keeps births. A block that dies in its own phase costs nothing here.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_MODEL_SURVIVORS_H
#define HT_MODEL_SURVIVORS_H

#include "engine/model/containers.h"

enum { HT_MOST_LATE_FREES = 1000000 };

/* A birth is one word. It has the phase beside the time, since a snapshot and an allocation may
 * fall in the same microsecond. */
uint64_t ht_birth_now(void);
uint64_t ht_birth_time_us(uint64_t birth);
/* A birth with the same time, but in the current phase. */
uint64_t ht_birth_in_this_phase(uint64_t birth);

/* Counts `blocks` blocks of `szB` each that leave their site, if an earlier phase allocated
 * them. */
void ht_survivors_count_free(uint32_t site, uint64_t birth, uint64_t blocks, uint64_t szB);
void ht_survivors_end_phase(void);

typedef struct {
   uint32_t site;
   uint16_t born, freed; /* phases, which count from 0 */
   uint64_t blocks, bytes;
} HtLateFrees;

size_t ht_late_frees_count(void);
const HtLateFrees* ht_late_frees(size_t number);
/* The number of phases, from the first, whose late frees are all known. It includes the current
 * phase until HT_MOST_LATE_FREES is passed; after that no more are recorded. */
uint32_t ht_phases_with_late_frees(void);

#endif
