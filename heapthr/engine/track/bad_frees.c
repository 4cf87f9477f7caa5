/* Reporting invalid and double frees.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/track/bad_frees.h"

#include "tool/compat.h"
#include "tool/heap/heap.h"
#include "engine/track/misuse.h"
#include "engine/model/notes.h"
#include "engine/model/threads.h"
#include "tool/host/stacks.h"

#include "pub_tool_libcprint.h"

static const HChar* describe(Addr address)
{
   static HChar inside[100];
   HtBlock block;
   if (!ht_heap_owns(address))
      return "The address is not in the heap.";
   if (!ht_heap_find_around(address, &block))
      return "The address is in the heap but in no live block: it may have been freed already.";
   VG_(snprintf)(inside, sizeof inside, "The address is %lu bytes inside a block of %lu bytes.",
                 (UWord)(address - block.address), (UWord)block.szB);
   return inside;
}

void ht_report_bad_free(ThreadId tid, const HChar* call, Addr address)
{
   static HtMisuse misuse = {.plural = "invalid frees"};
   const HtStack stack = ht_stack_of_allocation(tid);
   if (ht_misuse_count(&misuse, stack)) {
      VG_(umsg)("Invalid %s of %#lx in thread %u, ignored\n", call, address,
                ht_threads[tid].row->number);
      ht_misuse_print(&misuse, stack, describe(address));
   }
   HChar note[200];
   VG_(snprintf)(note, sizeof note,
                 "%'llu invalid or double %s ignored. Run the program under --tool=memcheck to "
                 "find the cause.",
                 misuse.count, misuse.count == 1 ? "free was" : "frees were");
   ht_note_set("invalid-free", note);
}
