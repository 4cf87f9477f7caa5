/* Invalid and double frees: one report for each stack, up to a limit, and a note with the count.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/track/track.h"

#include "engine/base/format.h"
#include "engine/host/blocks.h"
#include "engine/host/symbols.h"
#include "engine/model/notes.h"
#include "engine/model/threads.h"
#include "engine/track/misuse.h"
#include "engine/track/pushed.h"

static const char* describe(uintptr_t address)
{
   static char inside[100];
   HtBlock block;
   if (!ht_heap_owns(address))
      return "The address is not in the heap.";
   if (!ht_heap_find_around(address, &block))
      return "The address is in the heap but in no live block: it may have been freed already.";
   ht_format_into(inside, sizeof inside, "The address is %zu bytes inside a block of %zu bytes.",
                  (uintptr_t)(address - block.address), (uintptr_t)block.szB);
   return inside;
}

void ht_track_bad_free(HtSlot slot, const char* call, uintptr_t address)
{
   static HtMisuse misuse = {.plural = "invalid frees"};
   const HtStack stack = ht_track_stack(slot);
   if (ht_misuse_count(&misuse, stack)) {
      ht_message("Invalid %s of %#zx in thread %u, ignored\n", call, address,
                 ht_threads[slot].record->number);
      ht_misuse_print(&misuse, stack, describe(address));
   }
   char note[200];
   ht_format_into(note, sizeof note,
                  "%'llu invalid or double %s ignored. Run the program under --tool=memcheck to "
                  "find the cause.",
                  (unsigned long long)misuse.count, misuse.count == 1 ? "free was" : "frees were");
   ht_note_set("invalid-free", note);
}
