/* The rest of allocations.c, which implements track.h's calls for blocks of malloc.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_TRACK_ALLOCATIONS_H
#define HT_TRACK_ALLOCATIONS_H

/* Adds the live blocks to ht_ages. Needs --lifetimes=yes. */
void ht_allocations_count_ages(void);

#endif
