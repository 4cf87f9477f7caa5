/* Which of the program's pages may hold a pointer. An untouched page holds zeros or a file's bytes,
 * and reading it would make it real.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_SEARCH_TOUCHED_H
#define HT_COLLECTOR_SEARCH_TOUCHED_H

#include "native/collector/search/regions.h"

/* Around a search, while the regions are known. */
void ht_touched_open(int lwp);
void ht_touched_close(void);

/* Whether the program may have written to the page at `address`, and that is no guard page. */
bool ht_is_touched(uintptr_t address);
/* An address from `start` on, at most `end`, before which no page is touched. */
uintptr_t ht_touched_skip(uintptr_t start, uintptr_t end);

#endif
