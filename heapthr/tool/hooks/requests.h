/* Client requests and monitor commands, turned into the engine's verbs and pool annotations.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_HOOKS_REQUESTS_H
#define HT_TOOL_HOOKS_REQUESTS_H

#include "pub_tool_basics.h"

/* For VG_(needs_client_requests). Each is False if the request is not of its kind. */
Bool ht_annotation_request(ThreadId tid, const UWord* args, UWord* result);
Bool ht_control_request(ThreadId tid, UWord* args, UWord* result);

#endif
