/* Keeps the cost level when a program loads and unloads one library again and again.
 *
 * The core archives an unloaded library's debug information, and the stacks that lie in it, and
 * searches them all ever after. When the same library is unloaded from the same address again, we
 * have the core discard that copy, and keep the stacks. Their frames are named from the first copy.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_HOST_RELOADS_H
#define HT_TOOL_HOST_RELOADS_H

#include "engine/frames/objects.h"

#include "pub_tool_basics.h"

/* The core has read an object whose code lies here. */
void ht_reloads_loaded(HtObjectId object, Addr text, SizeT text_szB);

/* Call before the core hears that a range is unmapped. Returns whether the core will discard the
 * debug information there. If so, ht_reloads_after_syscall makes it keep later ones again. */
Bool ht_reloads_unmapping(Addr start, SizeT szB);
void ht_reloads_after_syscall(void);

/* The epoch in which the core knows what an address meant in `epoch`. */
DiEpoch ht_naming_epoch(HtEpoch epoch, Addr ip);

#endif
