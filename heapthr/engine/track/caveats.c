/* Notes on what the run didn't see or didn't keep.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/track/caveats.h"

#include "engine/base/format.h"
#include "engine/host/process.h"
#include "engine/model/accounting.h"
#include "engine/model/notes.h"
#include "engine/model/settings.h"
#include "engine/model/snapshots.h"

static void note_if(bool holds, const char* kind, const char* format, ...) HT_PRINTF(3, 4);
static void note_if(bool holds, const char* kind, const char* format, ...)
{

   va_list arguments;
   va_start(arguments, format);
   char* text = holds ? ht_vformat(format, arguments) : NULL;
   va_end(arguments);
   ht_note_take(kind, text);
}

static bool saw_no_allocation(void)
{
   for (HtSiteId site = 0; site < ht_site_count(); site++)
      if (ht_site(site)->allocs)
         return false;
   return true;
}

static void explain_empty_profile(void)
{
   const char* program = ht_process()->command.at[0];
   bool empty = saw_no_allocation();
   bool blind = !ht_process_allocator_is_seen() && !ht_clo.pages_as_heap;
   note_if(
      empty && blind, "static",
      "Saw no allocation: %s is statically linked, or ended while it was loading, so its malloc "
      "can't be replaced. Link it dynamically, or profile its pages with --pages-as-heap=yes.",
      program);
   empty &= !blind && !ht_clo.sample_szB;
   if (!ht_clo.collect_atstart)
      note_if(
         empty, "no-allocation",
         "Saw no allocation while collection was on. It starts off in this run: turn it on with "
         "HEAPTHR_START, heapthr_control start, or a --toggle-collect function that is called.");
   else if (ht_clo.pages_as_heap)
      note_if(
         empty, "no-allocation",
         "Saw no page: %s mapped no anonymous memory and didn't raise its break, or --ignore-fn "
         "matched every call. If it only starts another program, add --trace-children=yes.",
         program);
   else
      note_if(empty, "no-allocation",
              "Saw no allocation: %s never called malloc or new, or --ignore-fn matched every "
              "call. If it has an allocator of its own, try --pages-as-heap=yes. If it only starts "
              "another program, add --trace-children=yes.",
              program);
}

void ht_caveats_refresh(void)
{
   note_if(ht_clo.sample_szB, "sampled",
           "These figures are estimates, from one sample in each %'llu bytes allocated; blocks of "
           "that size or more are all recorded. A peak reads high, since it is the highest of many "
           "estimates.",
           (unsigned long long)ht_clo.sample_szB);
   explain_empty_profile();
   note_if(ht_threads_sharing() > 0, "shared-rows",
           "%'llu threads came after the first %'u, and share one row for each stack that created "
           "them. Totals are exact, but frees within a shared row don't count as handoffs. Raise "
           "--max-thread-rows to tell them apart.",
           (unsigned long long)ht_threads_sharing(), ht_clo.max_thread_rows);
   note_if(ht_snapshots_refused() > 0, "snapshot-limit",
           "%'llu named snapshots were not taken: a run keeps %'d of one name, and %'d in all.",
           (unsigned long long)ht_snapshots_refused(), HT_MOST_SNAPSHOTS_OF_A_NAME,
           HT_MOST_NAMED_SNAPSHOTS);
   note_if(ht_snapshots_slowed(), "snapshot-pace",
           "Timed snapshots were thinned, since a run keeps at most %'d of them. A longer "
           "--snapshot-interval keeps its pace.",
           HT_MOST_SNAPSHOTS_AT_A_PACE);
}
