/* Whether a pattern from the command line names a function.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ENGINE_FRAMES_FUNCTION_NAMES_H
#define HT_ENGINE_FRAMES_FUNCTION_NAMES_H

#include "pub_tool_basics.h"

/* Three spellings of one demangled symbol. A compiler's clones (`load.part.0`) have those of their
 * original. */
typedef struct {
   HChar* full;  /* int Cache::get<char>(char const*) const */
   HChar* plain; /* Cache::get<char> */
   HChar* bare;  /* Cache::get */
} HtFunctionName;

HtFunctionName ht_function_name_parse(const HChar* symbol);
void ht_function_name_free(HtFunctionName* name);

/* The other symbols of the function that starts at `address`, mangled. NULL, or ends with NULL. */
const HChar** ht_function_aliases_at(Addr address);

/* Whether `pattern`, with the wildcards * and ?, matches any of the spellings. */
Bool ht_function_name_matches(const HtFunctionName* name, const HChar* pattern);

#endif
