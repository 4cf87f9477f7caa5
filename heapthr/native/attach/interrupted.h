/* Hiding a stop from the system call that it has cut short.
 *
 * The kernel restarts most calls by itself. Some, such as epoll_wait and any on a socket with a
 * timeout, fail with EINTR; these are restarted too, and their timeouts begin anew. A blocking
 * write that has sent some bytes returns their count; a stub sends the rest, and returns the sum.
 *
 * Only x86-64 is mended.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ATTACH_INTERRUPTED_H
#define HT_ATTACH_INTERRUPTED_H

#include "native/attach/tracee.h"
#include <sys/user.h>

/* The kernel's own results, negated, of a call that it may restart. A program never sees them. */
enum {
   HT_RESTART_IF_ASKED = 512,       /* after a handler, only with SA_RESTART */
   HT_RESTART_UNLESS_HANDLED = 514, /* after a handler, it fails with EINTR */
   HT_RESTART_FROM_BLOCK = 516      /* the same, by restart_syscall, with the time that is left */
};

/* Changes a stopped thread's registers to those that it should go on with. False if they need no
 * change. It may write below the thread's stack pointer. */
bool ht_interrupted_mend(HtTracee* tracee, struct user_regs_struct* registers);

/* Whether the thread was stopped in a system call that will be restarted. */
bool ht_interrupted_will_restart(const struct user_regs_struct* registers);

#endif
