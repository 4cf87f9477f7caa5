/* Where a profile goes when its own place fails: a new folder that only the user can enter, in
 * $TMPDIR, /tmp, /var/tmp or /dev/shm, whichever first takes it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_STORE_FALLBACK_H
#define HT_STORE_FALLBACK_H

#include "engine/store/files.h"

/* Call before the program can change its environment. */
void ht_fallback_init(void);

/* Writes a file with the last component of `path`. Returns where, or NULL. The string holds until
 * the next call. */
const char* ht_fallback_write(const char* path, HtContent content);
/* Removes the fallback copy of `path`, if there is one. Call it when that copy is out of date. */
void ht_fallback_withdraw(const char* path);
/* Leaves what was written where it is, as a forked child must. */
void ht_fallback_forget(void);

#endif
