/* A short way from the preload library to the allocator.
 *
 * The preload reaches the tool by a client request, which leaves the translated code for the
 * scheduler and comes back. On amd64, a request that calls an allowed function becomes a direct
 * call from the translated code instead. So do the requests that an interpreter makes at each
 * line. Every other request, and every other platform, goes the usual way.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_INSTRUMENT_SHORTCUT_H
#define HT_TOOL_INSTRUMENT_SHORTCUT_H

#include "pub_tool_basics.h"
#include "pub_tool_tooliface.h"

/* Allows a function that the preload calls by VALGRIND_NON_SIMD_CALL1, 2 or 3. `n_arguments` leaves
 * out the ThreadId that comes first. The function may unwind the thread's stack, but must not
 * discard translations or change the thread's registers. */
void ht_shortcut_allow(void* function, int n_arguments);

IRSB* ht_shortcut_instrument(IRSB* block, const VexGuestLayout* layout);

#if defined(VGA_amd64)
/* Adds a call of a helper that may unwind the thread's stack, starting at `ip`. */
void ht_shortcut_call_unwinder(IRSB* block, IRDirty* call, Addr ip, const VexGuestLayout* layout);
#endif

#endif
