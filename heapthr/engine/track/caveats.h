/* The notes that say where a profile is empty or partial, and what to do about it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TRACK_CAVEATS_H
#define HT_TRACK_CAVEATS_H

/* Brings the notes up to date, for a write. */
void ht_caveats_refresh(void);

#endif
