/* Every pattern is tried, even after one has matched, so that each knows whether it ever did.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "engine/frames/patterns.h"

#include "engine/base/format.h"
#include "engine/model/notes.h"

bool ht_patterns_exist(uint32_t uses)
{
   for (size_t i = 0; i < ht_clo.patterns.n; i++)
      if (ht_clo.patterns.at[i].use & uses)
         return true;
   return false;
}

uint32_t ht_patterns_match(uint32_t uses, const HtFunctionName* name, bool inlined)
{
   uint32_t found = 0;
   for (size_t i = 0; i < ht_clo.patterns.n; i++) {
      HtPattern* pattern = &ht_clo.patterns.at[i];
      if ((pattern->use & uses) &&
          (ht_function_name_matches(name, pattern->text) ||
           (inlined && ht_function_name_matches_inlined(name, pattern->text)))) {
         pattern->matched = true;
         found |= pattern->use;
      }
   }
   return found;
}

static void explain_unmatched(char** text, uint32_t uses, const char* explanation)
{
   bool any = false;
   for (size_t i = 0; i < ht_clo.patterns.n; i++) {
      const HtPattern* pattern = &ht_clo.patterns.at[i];
      if ((pattern->use & uses) && !pattern->matched) {
         ht_append(text, "%s%s=%s never matched.", *text ? " " : "", pattern->option,
                   pattern->text);
         any = true;
      }
   }
   if (any)
      ht_append(text, " %s", explanation);
}

void ht_patterns_note_unmatched(void)
{
   char* text = NULL;
   explain_unmatched(
      &text, HT_ANY_TRIGGER,
      "The function was not called in this process, has no symbol, or may have been inlined: check "
      "its name, mark it noinline, or use the requests of heapthr.h.");
   explain_unmatched(&text, HT_ALLOC_FN,
                     "No stack in this process has such a function: check its name against those "
                     "that heapthr_print shows.");
   explain_unmatched(&text, HT_IGNORE_FN,
                     "No such function calls an allocator in this process: check its name, and if "
                     "it allocates through a wrapper, name the wrapper with --alloc-fn.");
   ht_note_take("unmatched", text);
}
