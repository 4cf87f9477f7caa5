/* The monitor's view of the process: the threads that run, or have ended and still hold bytes.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ENGINE_CONTROL_STATUS_H
#define HT_ENGINE_CONTROL_STATUS_H

#include "pub_tool_basics.h"

/* A table for people, or the JSON that heapthr_control reads. */
void ht_status_print(Bool as_json);

#endif
