/* The buffer and the file of --log-allocs. Only whole lines are written. A failure ends the log,
 * with a note, and never the program. Without a log, each call does nothing.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ENGINE_STORE_LOG_FILE_H
#define HT_ENGINE_STORE_LOG_FILE_H

#include "pub_tool_basics.h"

/* The first five are for log.c. */
void ht_log_file_open(const HChar* pattern, Bool after_exec);
Bool ht_log_file_is_open(void);
/* An HtDrain. */
Int ht_log_file_add(const HChar* bytes, SizeT szB);
void ht_log_file_end_line(void);
void ht_log_file_after_fork(void);

/* For each write of the profile, and before a fork. */
void ht_log_file_flush(void);
/* Flushes if the program may wait now, so that a reader isn't left behind. */
void ht_log_file_before_syscall(UInt number);

/* Around ht_output_before_exec and ht_output_after_failed_exec. A traced program continues the
 * file. */
void ht_log_file_before_exec(Bool traced);
void ht_log_file_after_failed_exec(void);

#endif
