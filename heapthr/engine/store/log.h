/* --log-allocs: a JSON line for each allocation, resize and free. docs/log.md gives the format.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_STORE_LOG_H
#define HT_STORE_LOG_H

#include "engine/host/blocks.h"
#include "engine/host/symbols.h"
#include "engine/model/threads.h"

typedef enum { HT_FROM_MALLOC, HT_FROM_POOL, HT_FROM_PAGES } HtSource;

/* Call after ht_output_init. Ends the run if a log is wanted, and its file can't be written. */
void ht_log_init(void);

/* Logs that the thread frees `old` and allocates `new` at `stack`. One of the two may be NULL. It
 * uses the sink, so don't call it during a write. */
void ht_log_change(const HtThread* thread, HtStack stack, HtSource source, const HtBlock* old,
                   const HtBlock* new);

/* In the child, after ht_output_after_fork. */
void ht_log_after_fork(void);

#endif
