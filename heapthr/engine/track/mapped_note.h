/* The memory that is mapped outside malloc, and the note that says so when the heap figures alone
 * would mislead.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TRACK_MAPPED_NOTE_H
#define HT_TRACK_MAPPED_NOTE_H

#include "engine/host/blocks.h"
#include "engine/host/port.h"

/* Changes a site's `mapped_bytes`. */
void ht_mapped_bytes_add(HtSiteId site, int64_t change);
/* The `mapped_bytes` of all sites together. */
uint64_t ht_mapped_bytes(void);

typedef enum {
   HT_HOLDS_PIECES = 1, /* a pool cuts pieces from it, which the heap figures show */
   HT_HOLDS_STACKS = 2  /* a thread was later started on it */
} HtExcuse;

/* Gives the note a reason to leave out what this site maps. */
void ht_mapped_note_excuse(HtSiteId site, HtExcuse excuse);

/* Sets or withdraws the note, before a write. */
void ht_mapped_note_refresh(void);

#endif
