/* Recognises standard library code that was compiled into the user's objects. For shared libraries,
 * see engine/host/library_kinds.h.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_FRAMES_LIBRARIES_H
#define HT_FRAMES_LIBRARIES_H

#include "engine/host/library_kinds.h"

/* Whether a frame is one of the layers that C++'s or Rust's library compiles into the user's code.
 * Either text may be NULL. report/symbols/libraries.py has the same rule, for frames that are named
 * after the run. */
bool ht_is_standard_library(const char* function, const char* file, bool inlined);

#endif
