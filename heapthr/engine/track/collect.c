/* The state behind each thread's `collecting`, and the note that a profile is partial.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/track/collect.h"

#include "engine/host/process.h"
#include "engine/model/notes.h"
#include "engine/model/settings.h"
#include "engine/model/threads.h"

typedef struct {
   bool outside;   /* whether it collects outside every --toggle-collect function */
   uint32_t depth; /* how many of those it is in */
} Thread;

static Thread* threads; /* by HtSlot */

static void set_collecting(HtSlot slot, bool on)
{
   static bool noted;
   ht_threads[slot].collecting = on;
   if (!on && !noted) {
      noted = true;
      ht_note_set("partial", "Collection was off for part of the run (--collect-atstart=no, "
                             "--toggle-collect or a stop). Blocks allocated then are not counted.");
   }
}

void ht_collect_init(void)
{
   threads = ht_alloc_sparse(ht_process()->slot_limit * sizeof *threads);
}

void ht_collect_thread_started(HtSlot slot, HtSlot creator)
{
   bool on = creator == HT_NO_SLOT ? ht_clo.collect_atstart : ht_threads[creator].collecting;
   threads[slot] = (Thread){.outside = on};
   set_collecting(slot, on);
}

void ht_collect_set_all(bool on)
{
   for (HtSlot slot = 1; slot < ht_slot_end; slot++) {
      if (ht_threads[slot].record != NULL) {
         threads[slot].outside = on;
         set_collecting(slot, on);
      }
   }
}

void ht_collect_enter_toggle(HtSlot slot)
{
   if (threads[slot].depth++ == 0)
      set_collecting(slot, !ht_clo.collect_atstart);
}

void ht_collect_leave_toggle(HtSlot slot)
{
   ht_assert(threads[slot].depth > 0);
   if (--threads[slot].depth == 0)
      set_collecting(slot, threads[slot].outside);
}
