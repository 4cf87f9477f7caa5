/* The wrappers of what jemalloc, tcmalloc and mimalloc have beside libc's functions: operators new
 * and delete, and entries of their own.
 *
 * The agent exports none of them. A program may test for `sdallocx` to learn its allocator, and a
 * plug-in may have its own operator new, which an exported one would displace.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_AGENT_ALLOCATORS_H
#define HT_AGENT_ALLOCATORS_H

#include "native/agent/wrappers.h"

/* A row without a wrapper only asks for the real function. */
extern const HtWrapper __start_ht_own_entries[] __attribute__((visibility("hidden")));
extern const HtWrapper __stop_ht_own_entries[] __attribute__((visibility("hidden")));
#define HT_EACH_OWN_ENTRY(each) \
   for (const HtWrapper* each = __start_ht_own_entries; each != __stop_ht_own_entries; each++)

/* libc's own allocator functions: see libc_entries.c. */
extern const HtWrapper __start_ht_libc_entries[] __attribute__((visibility("hidden")));
extern const HtWrapper __stop_ht_libc_entries[] __attribute__((visibility("hidden")));

#endif
