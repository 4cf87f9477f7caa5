/* --log-allocs: a JSON line for each allocation, resize and free. docs/log.md gives the format.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ENGINE_FORMATS_LOG_H
#define HT_ENGINE_FORMATS_LOG_H

#include "tool/heap/heap.h"
#include "engine/model/threads.h"
#include "tool/host/stacks.h"

typedef enum { HT_FROM_MALLOC, HT_FROM_POOL, HT_FROM_PAGES } HtSource;

/* Call after ht_output_init. With a NULL pattern there is no log. Ends the run if the file can't be
 * written. `after_exec` says that a traced exec has passed the option on. */
void ht_log_init(const HChar* pattern, ULong min_szB, Bool after_exec);

/* At `stack`, the thread frees `old` and allocates `new`. One may be NULL. Not during a write. */
void ht_log_change(const HtThread* thread, HtStack stack, HtSource source, const HtBlock* old,
                   const HtBlock* new);

/* In the child, after ht_output_after_fork. */
void ht_log_after_fork(void);

#endif
