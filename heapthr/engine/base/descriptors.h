/* Small steps on raw system calls, for the process that the engine runs in.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_BASE_DESCRIPTORS_H
#define HT_BASE_DESCRIPTORS_H

#include "engine/host/port.h"

/* Opens a descriptor that the program can't see, and that an exec closes. `folder` is a descriptor
 * or AT_FDCWD. Returns a negated errno on failure. */
int ht_open(int folder, const char* path, int flags, int mode);
/* Closes it, unless it is negative, and leaves it -1. */
void ht_close(int* fd);

/* A 64-bit hash of all that a regular file holds, or 0 if it can't be read. */
uint64_t ht_file_digest(int fd);

/* Each tells whether the descriptor became ready in time. */
bool ht_await_input(int fd, int timeout_ms);
bool ht_await_output(int fd, int timeout_ms);

/* The monotonic clock, to time the engine's own work by. It never dates an event. */
uint64_t ht_stopwatch_us(void);

uint32_t ht_effective_user(void);

#endif
