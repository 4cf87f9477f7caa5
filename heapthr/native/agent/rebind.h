/* Putting the wrappers of allocators.h in front of the allocator's own entries.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_AGENT_REBIND_H
#define HT_AGENT_REBIND_H

#include <stdbool.h>

/* For a program that is starting, and has one thread. Also makes libc's table of symbols name the
 * wrappers of libc_entries.c, and under --sample puts those of shortcuts.h in place. */
void ht_rebind_own_entries(bool is_sampled);

#endif
