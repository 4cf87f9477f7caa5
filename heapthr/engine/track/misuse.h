/* Reports of a program's wrong calls: of each kind, one for each stack, up to a limit.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TRACK_MISUSE_H
#define HT_TRACK_MISUSE_H

#include "engine/host/symbols.h"

enum { HT_MOST_MISUSE_REPORTS = 20 };

/* One kind of wrong call. Set `plural`, and zero the rest. */
typedef struct {
   const char* plural;
   uint64_t count;
   uint32_t n_reported;
   HtStack reported[HT_MOST_MISUSE_REPORTS];
} HtMisuse;

/* Counts a wrong call, and returns whether to report it. If so, print a first line, and then call
 * ht_misuse_print. */
bool ht_misuse_count(HtMisuse* misuse, HtStack stack);
void ht_misuse_print(const HtMisuse* misuse, HtStack stack, const char* explanation);

#endif
