/* Follows the process's place in its run: see engine/model/family.h.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TRACK_FAMILY_H
#define HT_TRACK_FAMILY_H

#include "engine/host/process.h"

enum { HT_TITLE_szB = 224 };

/* For recorders. The program has written over its arguments, as servers do to show their role in
 * ps. `words` is what /proc/PID/cmdline would now hold, with a NUL after each word. Returns the
 * title, which holds until the next call. */
const char* ht_track_title(const char* words, size_t szB);
/* For recorders. A process of this run is starting a program that won't be recorded. */
void ht_track_child_not_followed(void);

void ht_family_init(void);
void ht_family_before_fork(void);
void ht_family_in_child(HtSlot survivor);
/* Brings ht_family and its note up to date, for a write. */
void ht_family_refresh(void);

#endif
