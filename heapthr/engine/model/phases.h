/* Sites' shares of the peaks of every phase: the time from one named snapshot to the next.
 *
 * The shares that accounting.c keeps in a site are those of the open phase. The run's peak is the
 * highest of the phases' peaks, so its shares are brought up to date only when a phase ends, for
 * the sites that changed in it. A phase's peak therefore adds nothing to the cost of an allocation,
 * and a run with no named snapshot stores nothing here.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_MODEL_PHASES_H
#define HT_MODEL_PHASES_H

#include "engine/model/changes.h"

/* What a site held at the peak of the process, and at that of its own thread record. */
typedef struct {
   uint64_t of_process, of_thread;
} HtShares;

HtShares ht_shares_in_phase(uint32_t site);
HtShares ht_shares_in_run(uint32_t site);

/* Call this at every snapshot, before ht_sites.changed is emptied. */
void ht_phases_note_changes(void);
/* The sites whose shares of the open phase's peaks differ from their live bytes, with the two
 * peak counters set. The caller frees `packed`. */
HtChanges ht_phase_peaks_so_far(void);
/* Returns the same list, and starts the next phase. */
HtChanges ht_phase_end(void);

/* A live block moves from a site that hasn't changed in this phase to another of its record. */
void ht_phases_move_block(uint32_t from, uint32_t to, uint64_t szB);

#endif
