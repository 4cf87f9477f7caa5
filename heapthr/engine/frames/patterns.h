/* The function names on the command line. All five options that take one match it by the rule of
 * function_names.h, and a name that never matches gets a note.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_FRAMES_PATTERNS_H
#define HT_FRAMES_PATTERNS_H

#include "engine/frames/function_names.h"
#include "engine/model/settings.h"

/* `uses` is a set of HtPatternUse, here and below. */
bool ht_patterns_exist(uint32_t uses);

/* Which of `uses` have a pattern that matches this function. */
uint32_t ht_patterns_match(uint32_t uses, const HtFunctionName* name, bool inlined);

/* Call at the end, once every frame has been named. */
void ht_patterns_note_unmatched(void);

#endif
