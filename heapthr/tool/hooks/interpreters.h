/* The requests by which an interpreter tells of its script's frames.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_HOOKS_INTERPRETERS_H
#define HT_TOOL_HOOKS_INTERPRETERS_H

#include "pub_tool_basics.h"

/* False if the request is none of these. */
Bool ht_interpreter_request(ThreadId tid, const UWord* arguments, UWord* result);

/* The same, for those alone that follow no pointer, and so may be served in translated code. */
Bool ht_interpreter_quick_request(ThreadId tid, const UWord* arguments, UWord* result);

#endif
