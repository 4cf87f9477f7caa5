/* Sizes and times as users type them: a number and a unit, such as 1.5s or 64 MiB.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_CONTROL_QUANTITIES_H
#define HT_CONTROL_QUANTITIES_H

#include "engine/host/port.h"

/* Each returns false if the text is no such quantity. A size may omit its unit; a time may not. */
bool ht_read_size(const char* text, uint64_t* szB);
bool ht_read_time(const char* text, uint64_t* us);

#endif
