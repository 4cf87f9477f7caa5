/* Searching for a command as execvp does. It allocates nothing, so a child of vfork may call it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_NATIVE_PATH_SEARCH_H
#define HT_NATIVE_PATH_SEARCH_H

#include <stdbool.h>

/* Offers each place where `name` may be to `accept`, until that returns true. `folders` is the
 * value of PATH, or NULL if that is not set. False if none was accepted. */
bool ht_search_path(const char* folders, const char* name,
                    bool (*accept)(const char* path, void* state), void* state);

#endif
