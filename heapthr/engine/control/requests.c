/* The shared parts of requests.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/control/requests.h"

#include "engine/control/verbs.h"
#include "engine/model/notes.h"
#include "engine/model/threads.h"

void ht_request_had_bad_name(bool of_frame)
{
   if (of_frame)
      ht_note_set("bad-frame",
                  "The program passed a name that can't be read to HEAPTHR_PUSH_FRAME. "
                  "The frame lacks that name: check the pointer.");
   else
      ht_note_set("bad-request", "The program passed a name that can't be read to a request of "
                                 "heapthr.h. The name was ignored: check the pointer.");
}

void ht_request_name_lwp(uint32_t lwp, const char* name)
{
   for (HtSlot slot = 1; slot < ht_slot_end; slot++)
      if (ht_threads[slot].record && ht_threads[slot].lwp == lwp)
         ht_verb_run(HT_VERB_THREAD_NAME, &(HtVerbCall){.slot = slot, .text = name});
}
