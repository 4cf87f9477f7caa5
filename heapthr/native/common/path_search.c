/* Each path is built on the stack at its own length, since a thread's stack may be small.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/common/path_search.h"

#include <limits.h>
#include <string.h>

bool ht_search_path(const char* folders, const char* name,
                    bool (*accept)(const char* path, void* state), void* state)
{
   const size_t name_szB = strnlen(name, NAME_MAX + 1) + 1;
   for (const char* folder = folders ?: "/bin:/usr/bin";; folder++) {
      const size_t length = strcspn(folder, ":");
      if (length < PATH_MAX && name_szB <= NAME_MAX + 1) {
         char path[length + sizeof "./" + name_szB];
         memcpy(stpcpy(mempcpy(path, folder, length), length ? "/" : "./"), name, name_szB);
         if (accept(path, state))
            return true;
      }
      folder += length;
      if (!*folder)
         return false;
   }
}
