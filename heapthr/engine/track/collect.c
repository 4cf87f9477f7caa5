/* The state behind each thread's `collecting`, and the note that a profile is partial.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/track/collect.h"

#include "engine/model/notes.h"
#include "engine/model/threads.h"

#include "pub_tool_threadstate.h"

typedef struct {
   Bool outside; /* whether it collects outside every --toggle-collect function */
   UInt depth;   /* how many of those it is in */
} Thread;

static Thread* threads; /* by ThreadId */
static Bool collect_at_start;

static void set_collecting(ThreadId tid, Bool on)
{
   static Bool noted;
   ht_threads[tid].collecting = on;
   if (!on && !noted) {
      noted = True;
      ht_note_set("partial", "Collection was off for part of the run (--collect-atstart=no, "
                             "--toggle-collect or a stop). Blocks allocated then are not counted.");
   }
}

void ht_collect_init(Bool at_start)
{
   collect_at_start = at_start;
   threads = ht_alloc("ht.collect", VG_N_THREADS * sizeof *threads);
}

void ht_collect_thread_started(ThreadId tid, ThreadId creator)
{
   Bool on = creator == VG_INVALID_THREADID ? collect_at_start : ht_threads[creator].collecting;
   threads[tid] = (Thread){.outside = on};
   set_collecting(tid, on);
}

void ht_collect_set_all(Bool on)
{
   for (ThreadId tid = 1; tid < VG_N_THREADS; tid++) {
      if (ht_threads[tid].row != NULL) {
         threads[tid].outside = on;
         set_collecting(tid, on);
      }
   }
}

void ht_collect_enter_toggle(ThreadId tid)
{
   if (threads[tid].depth++ == 0)
      set_collecting(tid, !collect_at_start);
}

void ht_collect_leave_toggle(ThreadId tid)
{
   ht_assert(threads[tid].depth > 0);
   if (--threads[tid].depth == 0)
      set_collecting(tid, threads[tid].outside);
}
