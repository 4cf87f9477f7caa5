/* Reporting invalid and double frees.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "hooks/bad_frees.h"

#include "compat.h"
#include "heap/heap.h"
#include "model/notes.h"
#include "model/threads.h"
#include "stacks/stacks.h"

#include "pub_tool_libcprint.h"
#include "pub_tool_stacktrace.h"

enum { MOST_REPORTS = 20 };

static HtStack reported[MOST_REPORTS];
static UInt n_reported;
static ULong n_bad_frees;

static Bool is_worth_a_report(HtStack stack)
{
   for (UInt i = 0; i < n_reported; i++)
      if (reported[i] == stack)
         return False;
   if (n_reported == MOST_REPORTS)
      return False;
   reported[n_reported++] = stack;
   return True;
}

static void describe(Addr address)
{
   HtBlock block;
   if (ht_heap_find_around(address, &block))
      VG_(umsg)
   (" The address is %lu bytes inside a block of %lu bytes.\n", (UWord)(address - block.address),
    (UWord)block.szB);
   else if (ht_heap_owns(address)) VG_(umsg)(
      " The address is in the heap but in no live block: it may have been freed already.\n");
   else VG_(umsg)(" The address is not in the heap.\n");
}

void ht_report_bad_free(ThreadId tid, const HChar* call, Addr address)
{
   HChar note[200];
   n_bad_frees++;
   VG_(snprintf)
   (note, sizeof note,
    "%'llu invalid or double %s ignored. Run the program under --tool=memcheck to find the cause.",
    n_bad_frees, n_bad_frees == 1 ? "free was" : "frees were");
   ht_note_set("invalid-free", note);

   HtStack stack = ht_stack_of_allocation(tid);
   if (!is_worth_a_report(stack))
      return;
   HtStackFrames frames = ht_stack_frames(stack);
   VG_(umsg)
   ("Invalid %s of %#lx in thread %u, ignored\n", call, address, ht_threads[tid].row->number);
   if (frames.n_ips > 0)
      VG_(pp_StackTrace)(frames.epoch, CONST_CAST(Addr*, frames.ips), frames.n_ips);
   describe(address);
   if (n_reported == MOST_REPORTS)
      VG_(umsg)("That makes %d reports. Further invalid frees are only counted.\n", MOST_REPORTS);
   VG_(umsg)("\n");
}
