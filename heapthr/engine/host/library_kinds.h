/* The one list of the libraries that are the language's runtime, or ours, and not the user's. It
 * needs nothing of a host, since the agent uses it too.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_HOST_LIBRARY_KINDS_H
#define HT_HOST_LIBRARY_KINDS_H

#include "engine/host/port.h"

typedef enum {
   HT_OTHER_LIBRARY, /* or a program */
   HT_C_LIBRARY,
   HT_CXX_LIBRARY,
   HT_DYNAMIC_LINKER,
   HT_OWN_LIBRARY /* heapthr's, inside the program */
} HtLibraryKind;

/* What follows the prefix, or NULL if the text doesn't start with it. */
static inline const char* ht_after_prefix(const char* text, const char* prefix)
{
   while (*prefix)
      if (*text++ != *prefix++)
         return NULL;
   return text;
}

/* What follows a path's last slash. */
static inline const char* ht_last_component(const char* path)
{
   for (const char* at = path; *at; at++)
      if (*at == '/')
         path = at + 1;
   return path;
}

/* For a path, a file name or a soname. NULL is of the other kind. */
static inline HtLibraryKind ht_library_kind(const char* path)
{
   static const struct {
      const char* prefix;
      HtLibraryKind kind;
   } known[] = {
      {"libc.so", HT_C_LIBRARY},          {"libc-2.", HT_C_LIBRARY},
      {"libpthread.so", HT_C_LIBRARY},    {"libpthread-2.", HT_C_LIBRARY},
      {"ld-musl", HT_C_LIBRARY},          {"libstdc++.so", HT_CXX_LIBRARY},
      {"libc++.so", HT_CXX_LIBRARY},      {"libc++abi.so", HT_CXX_LIBRARY},
      {"ld-linux", HT_DYNAMIC_LINKER},    {"ld-2.", HT_DYNAMIC_LINKER},
      {"ld.so", HT_DYNAMIC_LINKER},       {"vgpreload_heapthr", HT_OWN_LIBRARY},
      {"heapthr_python", HT_OWN_LIBRARY}, {"heapthr_agent", HT_OWN_LIBRARY},
   };
   const char* name = ht_last_component(path ? path : "");
   for (size_t i = 0; i < HT_COUNT_OF(known); i++)
      if (ht_after_prefix(name, known[i].prefix))
         return known[i].kind;
   return HT_OTHER_LIBRARY;
}

#endif
