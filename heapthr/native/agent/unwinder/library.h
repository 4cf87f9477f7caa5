/* All that the agent asks of libgcc's unwinder, of which it has a private copy: the rule at an
 * address, and whole stacks.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_NATIVE_AGENT_UNWINDER_LIBRARY_H
#define HT_NATIVE_AGENT_UNWINDER_LIBRARY_H

#include "unwind/origin.h"
#include "unwind/roles.h"
#include "unwind/rules.h"

typedef enum {
   HT_FRAME_DESCRIBED, /* the rule is set, perhaps to HT_CFA_UNSURE */
   HT_FRAME_OUTERMOST, /* its description says that it has no caller */
   HT_FRAME_UNDESCRIBED,
} HtDescription;

/* Reads the call frame information that is mapped: .eh_frame. */
HtDescription ht_library_rule_at(uintptr_t ip, HtRule* rule);

/* Whether a frame at `ip` is the kernel's, below a signal handler. */
bool ht_is_signal_return(uintptr_t ip);

/* Fills an empty trace with the callers of `frame`, which is on this thread's stack. Returns false
 * if it had to stop short: at undescribed code, or where libgcc would read unmapped memory. */
bool ht_walk_by_library(const void* frame, HtTrace* trace);

#endif
