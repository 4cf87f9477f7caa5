/* What both recorders do for a program's requests, beyond running a verb.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_CONTROL_REQUESTS_H
#define HT_CONTROL_REQUESTS_H

#include "engine/host/process.h"

/* The room for a request's strings, including the final NUL. Longer ones are cut. */
enum { HT_REQUEST_NAME_szB = 256, HT_REQUEST_PATH_szB = 1024 };

/* Sets the note that the program passed an unreadable name: to HEAPTHR_PUSH_FRAME if `of_frame`, or
 * else to another request. */
void ht_request_had_bad_name(bool of_frame);

/* Names the running thread that has this LWP, if there is one. */
void ht_request_name_lwp(uint32_t lwp, const char* name);

#endif
