/* The first half of the file, in callgrind's format.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_FORMATS_CALLGRIND_H
#define HT_FORMATS_CALLGRIND_H

#include "engine/formats/records.h"
#include "engine/model/settings.h"

/* Writes to the open sink. The tree of stacks must be up to date. */
void ht_callgrind_write(HtParts parts, HtWriteReason reason);

#endif
