/* Snapshots: every counter at chosen moments. Each stores only what changed since the one before.
 *
 * Named snapshots stay, up to a limit. Timed ones are thinned: when they grow too many or too
 * large, their interval doubles, and each new one displaces the oldest that isn't the first of its
 * interval. So their number stays level, and no gap is more than twice as long as another.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_MODEL_SNAPSHOTS_H
#define HT_MODEL_SNAPSHOTS_H

#include "engine/model/changes.h"
#include "engine/model/highs.h"
#include "engine/model/texts.h"

enum {
   HT_MOST_SNAPSHOTS_OF_A_NAME = 1000,
   HT_MOST_NAMED_SNAPSHOTS = 10000,
   HT_MOST_SNAPSHOTS_AT_A_PACE = 10000,
   HT_SNAPSHOT_NAME_szB = 256 /* a longer name is cut */
};

typedef enum {
   HT_SITE_CHANGES,
   HT_HANDOFF_CHANGES,
   HT_LIFETIME_CHANGES,
   HT_N_CHANGE_LISTS
} HtChangeList;

typedef struct {
   HtText name; /* 0 if timed */
   uint64_t time_us;
   bool searched; /* taken by a leak search */
   HtChanges changes[HT_N_CHANGE_LISTS];
   HtHighs highs;         /* of the interval that it ends */
   HtChanges phase_peaks; /* of the phase that it ends, if it has a name */
} HtSnapshot;

#define HT_AUTO_INTERVAL 0
#define HT_NO_INTERVAL UINT64_MAX

void ht_snapshots_init(uint64_t interval_us);

/* A snapshot stores the gauges as they stand, so whoever takes one measures them first. */
bool ht_snapshot_is_due(void);
/* Takes a timed snapshot, if one is due by the model's clock. */
void ht_snapshots_tick(void);

/* Takes a snapshot at the model's clock, and returns the name that it got: a name in use, or a
 * reserved one, gets a number (`load.2`). Returns NULL, and takes none, past a limit. */
const char* ht_snapshot_take(const char* name, bool searched);
/* The snapshot `fork`, with which a child starts. */
void ht_snapshot_take_fork(void);

uint32_t ht_snapshot_count(void);
const HtSnapshot* ht_snapshot(uint32_t number);
/* How many snapshots have a name. */
uint32_t ht_snapshots_named(void);

/* How many named snapshots were refused. */
uint64_t ht_snapshots_refused(void);
/* Whether timed snapshots at a fixed --snapshot-interval reached their limit, and were thinned. */
bool ht_snapshots_slowed(void);

#endif
