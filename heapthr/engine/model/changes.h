/* What a snapshot stores of one table: a packed list of the entries that changed since the snapshot
 * before, each with its values at that moment.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_MODEL_CHANGES_H
#define HT_MODEL_CHANGES_H

#include "engine/model/containers.h"
#include "engine/model/counters.h"

/* The `values` of a site's entry are indexed by HtCounter, and those of a tally's by these two. */
enum { HT_CHANGE_BLOCKS, HT_CHANGE_BYTES };

typedef struct {
   uint32_t number;
   HtCounts values;
} HtChange;

/* Empty when zeroed. */
typedef struct {
   uint8_t* packed;
   size_t szB;
   uint32_t count;
} HtChanges;

/* One list is made at a time: add its entries, whose numbers must rise, and then finish it. */
void ht_changes_add(const HtChange* change);
HtChanges ht_changes_finish(void);

/* Gives `later` the entries of `earlier` that it lacks, and empties `earlier`. */
void ht_changes_absorb(HtChanges* later, HtChanges* earlier);

/*    for (HtChangeReader reader = ht_changes_read(changes); ht_changes_next(&reader);)
 *       use(reader.change);
 */
typedef struct {
   const uint8_t* position;
   uint32_t left, next_number;
   HtChange change;
} HtChangeReader;

HtChangeReader ht_changes_read(const HtChanges* changes);
bool ht_changes_next(HtChangeReader* reader);

#endif
