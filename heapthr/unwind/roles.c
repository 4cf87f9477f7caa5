/* Roles come from the names of an address's object and function. This file calls no library, as
 * its hosts have none in common.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "unwind/roles.h"

#include "engine/host/library_kinds.h"

HtObjectKind ht_object_kind(const char* path)
{
   switch (ht_library_kind(path)) {
   case HT_OWN_LIBRARY:
      return HT_IN_HEAPTHR;
   case HT_DYNAMIC_LINKER:
      return HT_IN_LOADER;
   case HT_C_LIBRARY:
      return HT_IN_LIBC;
   default:
      break;
   }
   for (const char* at = ht_last_component(path ? path : ""); *at; at++)
      if (ht_after_prefix(at, ".so"))
         return HT_IN_LIBRARY;
   return HT_IN_PROGRAM;
}

/* A symbol may go on with its version. */
static bool is(const char* symbol, const char* name)
{
   const char* rest = ht_after_prefix(symbol, name);
   return rest && (*rest == '\0' || *rest == '@');
}

static bool starts_a_thread(const char* function)
{
   return is(function, "clone") || is(function, "__clone") || is(function, "clone3") ||
          is(function, "__clone3");
}

bool ht_is_below_thread_function(HtObjectKind kind, const char* function)
{
   return kind == HT_IN_LIBC && function &&
          (is(function, "start_thread") || starts_a_thread(function));
}

/* The last is Valgrind's name for all the others. */
static bool is_below_main(const char* function)
{
   return ht_after_prefix(function, "__libc_start_main") ||
          ht_after_prefix(function, "__libc_start_call_main") ||
          ht_after_prefix(function, "generic_start_main") || is(function, "_start") ||
          is(function, "(below main)");
}

HtRole ht_role_of(HtObjectKind kind, const char* function, bool show_below_main)
{
   if (!ht_role_needs_function(kind))
      return kind == HT_IN_HEAPTHR ? HT_ROLE_PRELOAD : HT_ROLE_PLAIN;
   if (!function)
      return kind == HT_IN_LIBC ? HT_ROLE_NAMELESS : HT_ROLE_PLAIN;
   if (!show_below_main && is(function, "main"))
      return HT_ROLE_MAIN;
   if (!show_below_main && is_below_main(function))
      return HT_ROLE_BEYOND;
   if (kind == HT_IN_LIBC)
      return starts_a_thread(function) ? HT_ROLE_LAST : HT_ROLE_LIBC;
   return is(function, "_start") ? HT_ROLE_LAST : HT_ROLE_PLAIN;
}
