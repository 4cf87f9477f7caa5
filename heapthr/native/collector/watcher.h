/* The watcher is the collector's second thread. It does what can't wait for the engine: it shows
 * the agent that the collector is alive, and makes room in the ring while the main thread writes a
 * profile. It also watches descriptors for the main thread, which sleeps on the ring's doorbell. It
 * never calls the engine.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_WATCHER_H
#define HT_COLLECTOR_WATCHER_H

#include <stdbool.h>

/* After ht_ring_open, and again in a forked collector, which starts with no descriptor watched. */
void ht_watcher_start(void);

/* Has ht_watcher_serve call `handle` while `fd` can be read. */
void ht_watch(int fd, void (*handle)(int fd));
void ht_unwatch(int fd);

/* For the main thread, between two batches. It is one load when nothing is ready. */
void ht_watcher_serve(void);

/* While the program sends nothing, the watcher wakes less often. */
void ht_watcher_set_idle(bool is_idle);

#endif
