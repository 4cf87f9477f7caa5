/* Keeps glibc's last clean-up from hanging the run.
 *
 * The core has glibc free its own buffers once all other threads are gone. One of them may have
 * held a lock that this needs, as may a thread that a forked child has lost.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_HOOKS_FREERES_H
#define HT_TOOL_HOOKS_FREERES_H

#include "pub_tool_basics.h"

/* Whether the request was HT_USERREQ_FREERES. */
Bool ht_freeres_request(const UWord* arguments);
void ht_freeres_before_syscall(UInt number, const UWord* arguments);
void ht_freeres_after_syscall(ThreadId tid);

#endif
