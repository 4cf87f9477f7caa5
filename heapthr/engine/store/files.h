/* Puts a profile into a file, which at every moment holds either the old one or the new one. No
 * failure raises a signal in the program. Paths are absolute. Each Int is 0, or an errno.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ENGINE_STORE_FILES_H
#define HT_ENGINE_STORE_FILES_H

#include "engine/formats/sink.h"

/* Sends a whole profile through the drain. */
typedef Int (*HtContent)(HtDrain drain);

/* Whether ht_file_replace could write this path. Keeps its folder open, for a time when the program
 * has changed user or root, and can no longer get there by name. */
Int ht_file_prepare(const HChar* path);
Int ht_file_replace(const HChar* path, HtContent content);
Int ht_file_rename(const HChar* from, const HChar* to);
void ht_file_remove(const HChar* path);

/* Whether the path leads to a pipe, a device or an open descriptor: no rename can replace those. */
Bool ht_file_is_stream(const HChar* path);
Int ht_file_append(Int fd, HtContent content);
/* Copies a file over an open one. A kill meanwhile leaves that one cut. */
Int ht_file_overwrite(Int fd, const HChar* source);

#endif
