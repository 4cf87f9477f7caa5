/* The buffers into which the kernel writes its records, one for each processor. A thread empties
 * them, so that none fills while the collector sleeps or writes.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_KERNEL_BUFFERS_H
#define HT_KERNEL_BUFFERS_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>

/* An event wakes the thread after this much. No buffer is smaller than twice that. */
enum { HT_BUFFER_WAKEUP_szB = 64 << 10 };

/* Maps a buffer for each of these events, as large as the limit on locked memory allows. Returns 0
 * or an errno. */
int ht_buffers_open(const int* events, size_t n);
/* For a forked collector, which has neither the buffers nor the thread. */
void ht_buffers_forget(void);

/* Visits the new records, a buffer at a time and in its order. */
void ht_buffers_read(void (*visit)(const struct perf_event_header* record));

/* Whether a buffer was ever found full. The kernel tells of a loss only with its next record. */
bool ht_buffers_were_full(void);

#endif
