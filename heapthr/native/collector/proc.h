/* Reading the small files of /proc. A pid or an LWP is a number in the /proc that is mounted here.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_PROC_H
#define HT_COLLECTOR_PROC_H

#include "engine/model/containers.h"

/* Opens /proc/LWP/NAME, closed on exec. -1 on failure, with errno set. */
int ht_lwp_open(int lwp, const char* name, int flags);

/* Reads the start of a file, and closes it. Returns the size read, which is 0 if `fd` is negative.
 */
size_t ht_read_and_close(int fd, void* to, size_t room_szB);
/* The same as a string. False if it is empty. */
bool ht_read_text_and_close(int fd, char* text, size_t room_szB);
/* The same for /proc/LWP/NAME. */
bool ht_lwp_file(int lwp, const char* name, char* text, size_t room_szB);

/* What follows `key`, such as "State:", in /proc/LWP/status, or "". Valid until the next call. */
const char* ht_lwp_status(int lwp, const char* key);

/* Where a field starts in the text of a "stat" file, or NULL. `number` is that in proc(5), from 3.
 */
const char* ht_stat_field(const char* text, int number);

typedef HT_VECTOR(int) HtLwps;

/* The threads of a process, oldest first. The caller frees `at`. */
HtLwps ht_lwps_of(int pid);

#endif
