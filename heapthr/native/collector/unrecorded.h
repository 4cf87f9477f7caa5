/* The note on traced programs that the agent can't get into.
 *
 * Such a program is mostly started by a forked child that leaves no profile. So a process and all
 * its forks share one list, and each of their profiles has the note.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_UNRECORDED_H
#define HT_COLLECTOR_UNRECORDED_H

#include <stddef.h>

/* Before the collector first forks. It does nothing the second time. */
void ht_unrecorded_start(void);

/* Takes the payload of HT_CALL_UNRECORDED. */
void ht_unrecorded_add(const char* payload, size_t szB);

void ht_unrecorded_refresh_note(void);

#endif
