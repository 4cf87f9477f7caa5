/* The one list of the libraries that are the language's runtime, or ours, and not the user's.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_FRAMES_LIBRARIES_H
#define HT_FRAMES_LIBRARIES_H

#include "engine/host/port.h"

typedef enum {
   HT_OTHER_LIBRARY, /* or a program */
   HT_C_LIBRARY,
   HT_CXX_LIBRARY,
   HT_DYNAMIC_LINKER,
   HT_OWN_LIBRARY /* heapthr's, inside the program */
} HtLibraryKind;

/* For a path, a file name or a soname. NULL is of the other kind. */
HtLibraryKind ht_library_kind(const char* path);

/* Whether a frame is one of the layers that C++'s or Rust's library compiles into the user's code.
 * Either text may be NULL. report/symbols/libraries.py has the same rule, for frames that are named
 * after the run. */
bool ht_is_standard_library(const char* function, const char* file, bool inlined);

/* What follows a path's last slash. */
const char* ht_last_component(const char* path);

#endif
