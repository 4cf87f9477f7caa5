/* On amd64, serves the commonest allocator calls at their first instruction, so that none of the
 * preload's code runs. Whatever is unusual about a call, such as a failure, is left to the preload.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_INSTRUMENT_ENTRIES_H
#define HT_TOOL_INSTRUMENT_ENTRIES_H

#include "pub_tool_basics.h"
#include "pub_tool_tooliface.h"

/* The block to run in place of `block`: the same, unless the core was redirected to such a call. */
IRSB* ht_entries_instrument(const VgCallbackClosure* closure, IRSB* block,
                            const VexGuestLayout* layout);

#endif
