/* --resident=yes: how much of each large block and each mapping is backed by real pages.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TRACK_RESIDENT_H
#define HT_TRACK_RESIDENT_H

#include "engine/host/blocks.h"

/* A fork makes all pages shared, so that the page map tells less. */
void ht_resident_before_fork(void);

/* The program has freed `old` and allocated `new`, with malloc's kin. Either may be NULL. */
void ht_resident_follow(const HtBlock* old, const HtBlock* new);

/* Sets `resident_bytes`, if the option is on. It pages nothing in. */
void ht_resident_measure_large(void);
/* For a write or a named snapshot: the same, and natively all of pinning.h too. */
void ht_resident_measure(void);

#endif
