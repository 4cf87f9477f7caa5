/* A service's seccomp filter, which the collector inherits, may kill for a system call that the
 * collector can do without. So a child tries such a call first.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_FILTER_PROBE_H
#define HT_COLLECTOR_FILTER_PROBE_H

#include <stdbool.h>

/* Whether running `attempt` would end the collector. It runs only under a filter. */
bool ht_filter_punishes(void (*attempt)(void));

#endif
