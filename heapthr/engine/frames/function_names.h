/* Whether a pattern from the command line names a function.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_FRAMES_FUNCTION_NAMES_H
#define HT_FRAMES_FUNCTION_NAMES_H

#include "engine/host/port.h"

/* Three spellings of one demangled symbol. A compiler's clones (`load.part.0`) have those of their
 * original. */
typedef struct {
   char* full;  /* int Cache::get<char>(char const*) const */
   char* plain; /* Cache::get<char> */
   char* bare;  /* Cache::get */
} HtFunctionName;

HtFunctionName ht_function_name_parse(const char* symbol);
void ht_function_name_free(HtFunctionName* name);

/* Whether `pattern`, with the wildcards * and ?, matches any of the spellings. */
bool ht_function_name_matches(const HtFunctionName* name, const char* pattern);

/* Debug information may know an inlined function by its own name alone: `get` for `Pool::get(int)`.
 * Returns whether `pattern`, without its scope and parameters, equals this name. Wildcards have no
 * effect here. */
bool ht_function_name_matches_inlined(const HtFunctionName* name, const char* pattern);

#endif
