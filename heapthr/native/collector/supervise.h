/* A process that adopts orphans, as pid 1 of a namespace or a subreaper does, would adopt the
 * collector. And when pid 1 ends, the kernel kills the collector. There, the launcher stays.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_SUPERVISE_H
#define HT_COLLECTOR_SUPERVISE_H

/* Returns at once in an ordinary process. Otherwise it returns in a child, while the caller stays
 * to pass signals on to that child, and to end with its status once the collectors are done. */
void ht_supervise_if_needed(void);

#endif
