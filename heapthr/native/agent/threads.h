/* Threads: their slots, births, names and ends.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_AGENT_THREADS_H
#define HT_AGENT_THREADS_H

#include <stdbool.h>

/* Tells the session of the calling thread, whose creation it didn't see. */
void ht_thread_introduce(void);

/* In a forked child, where only the calling thread lives on. */
void ht_threads_after_fork(void);

/* Whether the process is sure to have no thread but the calling one. */
bool ht_thread_is_alone(void);

/* Tells the leak search where the arguments of threads that have not yet run are kept. */
void ht_threads_show_arguments(void);

#endif
