/* Limiting and printing the reports of wrong calls.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/track/misuse.h"

#include "pub_tool_libcprint.h"
#include "pub_tool_stacktrace.h"

Bool ht_misuse_count(HtMisuse* misuse, HtStack stack)
{
   misuse->count++;
   for (UInt i = 0; i < misuse->n_reported; i++)
      if (misuse->reported[i] == stack)
         return False;
   if (misuse->n_reported == HT_MOST_MISUSE_REPORTS)
      return False;
   misuse->reported[misuse->n_reported++] = stack;
   return True;
}

void ht_misuse_print(const HtMisuse* misuse, HtStack stack, const HChar* explanation)
{
   const HtStackFrames frames = ht_stack_frames(stack);
   if (frames.n_ips > 0)
      VG_(pp_StackTrace)(frames.epoch, CONST_CAST(Addr*, frames.ips), frames.n_ips);
   VG_(umsg)(" %s\n", explanation);
   if (misuse->n_reported == HT_MOST_MISUSE_REPORTS)
      VG_(umsg)("That makes %d reports. Further %s are only counted.\n", HT_MOST_MISUSE_REPORTS,
                misuse->plural);
   VG_(umsg)("\n");
}
