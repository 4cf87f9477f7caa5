/* A library is told by its file name.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "engine/frames/libraries.h"

static const struct {
   const char* pattern;
   HtLibraryKind kind;
} known[] = {
   {"libc.so*", HT_C_LIBRARY},          {"libc-2.*", HT_C_LIBRARY},
   {"libpthread.so*", HT_C_LIBRARY},    {"libpthread-2.*", HT_C_LIBRARY},
   {"ld-musl*", HT_C_LIBRARY},          {"libstdc++.so*", HT_CXX_LIBRARY},
   {"libc++.so*", HT_CXX_LIBRARY},      {"libc++abi.so*", HT_CXX_LIBRARY},
   {"ld-linux*", HT_DYNAMIC_LINKER},    {"ld-2.*", HT_DYNAMIC_LINKER},
   {"ld.so*", HT_DYNAMIC_LINKER},       {"vgpreload_heapthr*", HT_OWN_LIBRARY},
   {"heapthr_python*", HT_OWN_LIBRARY},
};

HtLibraryKind ht_library_kind(const char* path)
{
   for (size_t i = 0; path && i < HT_COUNT_OF(known); i++)
      if (ht_glob_matches(known[i].pattern, ht_last_component(path)))
         return known[i].kind;
   return HT_OTHER_LIBRARY;
}

const char* ht_last_component(const char* path)
{
   const char* slash = ht_strrchr(path, '/');
   return slash ? slash + 1 : path;
}
