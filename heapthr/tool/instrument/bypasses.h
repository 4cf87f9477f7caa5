/* Allocator entries that aren't replaced, such as jemalloc's mallocx. The first call of one leaves
 * a note, since its blocks are in no figure.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_INSTRUMENT_BYPASSES_H
#define HT_TOOL_INSTRUMENT_BYPASSES_H

#include "pub_tool_basics.h"
#include "pub_tool_tooliface.h"

/* For each piece of code that is about to run for the first time. */
void ht_bypasses_notice(const VexGuestExtents* code);

#endif
