/* The answer to the command `status`: the threads that run, or have ended and still hold bytes.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_CONTROL_STATUS_H
#define HT_CONTROL_STATUS_H

#include "engine/base/format.h"

/* A table for people, or the JSON that heapthr_control reads. */
void ht_status_print(HtPrinter* print, bool as_json);

#endif
