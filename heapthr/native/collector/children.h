/* The program's forked children. The engine is one instance for each process, so the collector
 * forks too, when it has come to the fork's event. Its copy records the child.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_CHILDREN_H
#define HT_COLLECTOR_CHILDREN_H

#include "native/events.h"

/* Opens the socket at which children join, and names it in the shared memory. */
void ht_children_listen(void);

/* For an HT_EVENT_FORK, in a batch that goes on to `end`. Each of these returns true in the forked
 * collector, which is then at the start of the child's ring. */
bool ht_children_follow_fork(const HtCell* event, const HtCell* end);
/* Between batches: for the children whose fork had no event, or that came too late for it. With
 * `is_final`, for all that are left. */
bool ht_children_follow_others(bool is_final);

#endif
