/* What an attach needs to know of a process, and the reasons to refuse one that show from outside.
 * The process is only read.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ATTACH_INSPECT_H
#define HT_ATTACH_INSPECT_H

#include "native/attach/tracee.h"

typedef struct {
   HtTracee tracee;
   bool has_agent; /* from an earlier recording */

   /* Addresses in the tracee. */
   uintptr_t dlopen, dlsym, dlerror, errno_location, snprintf, timed_lock, unlock;
   uintptr_t loader_lock;
   /* From errno to the thread's pending message of dlerror; 0 before glibc 2.34. */
   intptr_t dlerror_offset;
} HtTarget;

/* Returns NULL, or why the agent at that path can't go in, with the way out. Like all refusals of
 * an attach, the text follows the words "can't attach to PID: ". */
const char* ht_inspect(HtTarget* target, int pid, const char* agent);

/* The refusal for an errno of ptrace's. */
const char* ht_inspect_denial(int lwp, int error);

#endif
