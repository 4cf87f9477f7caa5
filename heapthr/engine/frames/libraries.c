/* A library that is compiled into the user's code is told by the names of its functions and source
 * files.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "engine/frames/libraries.h"

#include "engine/frames/function_names.h"

/* What follows the first of these prefixes that `text` has, or NULL. The list ends with NULL. */
static const char* after_any(const char* text, const char* const* prefixes)
{
   for (; *prefixes; prefixes++)
      if (ht_starts_with(text, *prefixes))
         return text + ht_strlen(*prefixes);
   return NULL;
}

static bool is_in_cxx_namespace(const char* function)
{
   static const char* const namespaces[] = {"std::", "__gnu_cxx::", NULL};
   HtFunctionName name = ht_function_name_parse(function);
   const bool found = after_any(name.plain, namespaces) != NULL;
   ht_function_name_free(&name);
   return found;
}

/* By the name alone. A C++ program may have a namespace `core`, but its names have parameters. */
static bool is_in_rust_crate(const char* function)
{
   static const char* const crates[] = {
      "std::", "core::", "alloc::", "hashbrown::", "std_detect::", "__rustc::", NULL};
   static const char* const shims[] = {"__rust_", "__rdl_", "__rg_", NULL};
   static const char* const marks[] = {"<", "&mut ", "&", "*const ", "*mut ", "dyn ", NULL};
   const char* parameters_end = ht_strrchr(function, ')');
   if (parameters_end && (parameters_end[1] == '\0' || parameters_end[1] == ' ') &&
       !ht_strchr(parameters_end, '>'))
      return false;
   if (function[0] != '<')
      return after_any(function, crates) || after_any(function, shims);

   /* `<Type>::method` or `<Type as Trait>::method`. A primitive or a slice has no path. */
   const char* type = function;
   while (after_any(type, marks))
      type = after_any(type, marks);
   const char after_word = type[ht_strcspn(type, ":< >[(")];
   if (!after_any(type, crates) && (after_word == ':' || after_word == '<'))
      return false;
   /* The user's trait for a library's type is the user's code. */
   const char* trait = ht_strstr(type, " as ");
   return !trait || after_any(trait + 4, crates);
}

bool ht_is_standard_library(const char* function, const char* file, bool inlined)
{
   static const char* const rust_sources[] = {"/rustc/*", "/rust/deps/*", "*library/std/src/*",
                                              "*library/core/src/*", "*library/alloc/src/*"};
   if (function && is_in_cxx_namespace(function))
      return true;
   for (size_t i = 0; file && i < HT_COUNT_OF(rust_sources); i++)
      if (ht_glob_matches(rust_sources[i], file))
         return true;
   if (!file || ht_glob_matches("*.rs", file))
      return function && is_in_rust_crate(function);
   /* Where debug information misses an inlined call, the user's own function has a header's line.
    */
   const bool is_users =
      !inlined && function && function[0] != '_' && !ht_starts_with(function, "operator");
   return ht_strstr(file, "/c++/") && !is_users;
}
