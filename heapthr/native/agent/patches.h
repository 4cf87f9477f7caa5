/* Leads a running program's calls to the wrappers, and back again. An attach does this in place of
 * LD_PRELOAD.
 *
 * Calls that the loader has bound are changed in their slots. For those that it has yet to bind,
 * the symbol itself is changed, in the table of the object that defines it. So lazy binding, dlsym,
 * and a library that is loaded later, with its constructors, find the wrappers without our help,
 * and dlopen needs no wrapper.
 *
 * Both directions hold the loader's lock, so no object comes or goes meanwhile.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_AGENT_PATCHES_H
#define HT_AGENT_PATCHES_H

#include <pthread.h>
#include <stdbool.h>

/* Removes any patches, and then sets each wrapper's real function. The caller holds the lock. */
void ht_patches_prepare(pthread_mutex_t* loader_lock);
/* Returns 0, or the errno of a page that couldn't be changed. The caller holds the lock. */
int ht_patches_apply(void);

/* For a wrapper that has found no session. It never waits: false means that the loader is busy, and
 * that a later call should try again. */
bool ht_patches_remove(void);

#endif
