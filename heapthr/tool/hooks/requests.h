/* Client requests and monitor commands, turned into verbs.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_HOOKS_REQUESTS_H
#define HT_TOOL_HOOKS_REQUESTS_H

#include "pub_tool_basics.h"

/* For VG_(needs_client_requests). False if the request is not ours. */
Bool ht_control_request(ThreadId tid, UWord* args, UWord* result);

#endif
