/* The buffer and the file of --log-allocs. Only whole lines are written. A failure ends the log,
 * with a note, and never the program. Without a log, each call does nothing.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_STORE_LOG_FILE_H
#define HT_STORE_LOG_FILE_H

#include "engine/host/port.h"

/* Only log.c calls the functions from here to ht_log_file_after_fork. */
void ht_log_file_open(const char* pattern, bool after_exec);
bool ht_log_file_is_open(void);
/* The sink's drain for the log. */
int ht_log_file_add(const char* bytes, size_t szB);
void ht_log_file_end_line(void);
void ht_log_file_after_fork(void);

/* Call this at each write of the profile, and before a fork. */
void ht_log_file_flush(void);
/* Whether any lines are buffered. Flush them before the program waits, or a reader sees them
 * late. */
bool ht_log_file_has_lines(void);

/* Returns the option with which a traced program continues the file, or NULL. */
const char* ht_log_file_before_exec(bool traced);
void ht_log_file_after_failed_exec(void);
/* The option for a program that is started with no fork that the engine sees, or NULL. */
char* ht_log_file_option_for_spawned(void);

#endif
