/* The rest of threads.c, which implements track.h's calls for threads.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_TRACK_THREADS_H
#define HT_TRACK_THREADS_H

#include "engine/host/process.h"

void ht_track_threads_init(void);
/* Reads the running threads' names, which any thread may have changed. */
void ht_track_threads_read_names(void);

#endif
