/* The rest of threads.c, which implements track.h's calls for threads.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_TRACK_THREADS_H
#define HT_TRACK_THREADS_H

#include "engine/host/process.h"

void ht_track_threads_init(void);
/* Reads the running threads' names, which any thread may have changed. */
void ht_track_threads_read_names(void);
/* For a checkpoint, whose cost must not follow the number of idle threads: reads the names that are
 * new or were seen to change, and a few of the others in turn. */
void ht_track_threads_read_some_names(void);

#endif
