/* The core's events that several modules need. The core takes one listener for each, so they fan
 * out from here.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_HOOKS_EVENTS_H
#define HT_TOOL_HOOKS_EVENTS_H

#include "pub_tool_basics.h"
#include "pub_tool_tooliface.h"

/* Call before the options are read. */
void ht_events_register(void);

IRSB* ht_events_instrument(VgCallbackClosure* closure, IRSB* block, const VexGuestLayout* layout,
                           const VexGuestExtents* extents, const VexArchInfo* host,
                           IRType guest_word, IRType host_word);

#endif
