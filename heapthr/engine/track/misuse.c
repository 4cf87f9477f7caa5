/* Limiting and printing the reports of wrong calls.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/track/misuse.h"

#include "engine/base/format.h"

bool ht_misuse_count(HtMisuse* misuse, HtStack stack)
{
   misuse->count++;
   for (uint32_t i = 0; i < misuse->n_reported; i++)
      if (misuse->reported[i] == stack)
         return false;
   if (misuse->n_reported == HT_MOST_MISUSE_REPORTS)
      return false;
   misuse->reported[misuse->n_reported++] = stack;
   return true;
}

void ht_misuse_print(const HtMisuse* misuse, HtStack stack, const char* explanation)
{
   ht_stack_show(stack);
   ht_message(" %s\n", explanation);
   if (misuse->n_reported == HT_MOST_MISUSE_REPORTS)
      ht_message("That makes %d reports. Further %s are only counted.\n", HT_MOST_MISUSE_REPORTS,
                 misuse->plural);
   ht_message("\n");
}
