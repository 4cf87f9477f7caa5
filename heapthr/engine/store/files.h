/* Puts a profile into a file, which at every moment holds either the old one or the new one. No
 * failure raises a signal in the program. Paths are absolute. A function that returns an
 * int gives 0, or an errno.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_STORE_FILES_H
#define HT_STORE_FILES_H

#include "engine/formats/sink.h"

/* Sends a whole profile through the drain. */
typedef int (*HtContent)(HtDrain drain);

/* Checks that ht_file_replace could write this path. Keeps its folder open, for a time when the
 * program has changed user or root, and can no longer get there by name. */
int ht_file_prepare(const char* path);
int ht_file_replace(const char* path, HtContent content);
int ht_file_rename(const char* from, const char* to);
void ht_file_remove(const char* path);

/* Whether the path leads to a pipe, a device or an open descriptor: no rename can replace those. */
bool ht_file_is_stream(const char* path);
int ht_file_append(int fd, HtContent content);
/* Copies a file over an open one. A kill meanwhile leaves that one cut. */
int ht_file_overwrite(int fd, const char* source);

#endif
