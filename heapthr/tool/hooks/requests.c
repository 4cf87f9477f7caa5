/* Finds the verb or the annotation for a client request, and fetches its string.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "tool/hooks/requests.h"

#include "client/heapthr.h"
#include "engine/control/requests.h"
#include "engine/control/verbs.h"
#include "engine/leaks/errors.h"
#include "engine/model/counters.h"
#include "engine/model/sites.h"
#include "engine/model/snapshots.h"
#include "engine/track/pools.h"
#include "tool/host/client_memory.h"
#include "tool/host/clock.h"

#include "pub_tool_clreq.h"
#include "pub_tool_gdbserver.h"

/* From memcheck.h, where they are fixed for good. */
enum {
   MEMCHECK_DO_LEAK_CHECK = VG_USERREQ_TOOL_BASE('M', 'C') + 6,
   MEMCHECK_COUNT_LEAKS = VG_USERREQ_TOOL_BASE('M', 'C') + 7,
   MEMCHECK_COUNT_LEAK_BLOCKS = VG_USERREQ_TOOL_BASE('M', 'C') + 12
};

typedef struct {
   UInt number;
   HtVerbId verb;
   UInt text_at;  /* which of the request's words is its string, or 0 */
   Bool is_timed; /* it needs the time, which costs a system call */
} Request;

static const Request requests[] = {
   {VG_USERREQ__HEAPTHR_SNAPSHOT, HT_VERB_SNAPSHOT, 1, True},
   {VG_USERREQ__HEAPTHR_START, HT_VERB_START, 0, False},
   {VG_USERREQ__HEAPTHR_STOP, HT_VERB_STOP, 0, False},
   {VG_USERREQ__HEAPTHR_WRITE, HT_VERB_WRITE, 0, True},
   {VG_USERREQ__HEAPTHR_LEAK_CHECK, HT_VERB_LEAK_CHECK, 1, True},
   {MEMCHECK_DO_LEAK_CHECK, HT_VERB_LEAK_CHECK, 0, True},
   {VG_USERREQ__HEAPTHR_THREAD_NAME, HT_VERB_THREAD_NAME, 1, False},
   {VG_USERREQ__HEAPTHR_THREAD_LIVE_BYTES, HT_VERB_THREAD_LIVE_BYTES, 0, False},
   {VG_USERREQ__HEAPTHR_SET_TYPE, HT_VERB_SET_TYPE, 2, False},
   {VG_USERREQ__HEAPTHR_LABEL, HT_VERB_LABEL, 1, False},
};

static const UInt annotations[HT_N_ANNOTATIONS] = {
   [HT_MALLOCLIKE_BLOCK] = VG_USERREQ__MALLOCLIKE_BLOCK,
   [HT_RESIZEINPLACE_BLOCK] = VG_USERREQ__RESIZEINPLACE_BLOCK,
   [HT_FREELIKE_BLOCK] = VG_USERREQ__FREELIKE_BLOCK,
   [HT_CREATE_MEMPOOL] = VG_USERREQ__CREATE_MEMPOOL,
   [HT_DESTROY_MEMPOOL] = VG_USERREQ__DESTROY_MEMPOOL,
   [HT_MOVE_MEMPOOL] = VG_USERREQ__MOVE_MEMPOOL,
   [HT_MEMPOOL_EXISTS] = VG_USERREQ__MEMPOOL_EXISTS,
   [HT_MEMPOOL_ALLOC] = VG_USERREQ__MEMPOOL_ALLOC,
   [HT_MEMPOOL_FREE] = VG_USERREQ__MEMPOOL_FREE,
   [HT_MEMPOOL_CHANGE] = VG_USERREQ__MEMPOOL_CHANGE,
   [HT_MEMPOOL_TRIM] = VG_USERREQ__MEMPOOL_TRIM,
};

/* Stores the latest search's totals where Memcheck would. */
static void count_leaks(const UWord* args)
{
   HtCounts sum = {0};
   for (HtSiteId site = 0; site < ht_site_count(); site++) {
      const HtCounts counts = ht_site_counts(site);
      ht_counts_add(&sum, &counts);
   }
   const Bool blocks = args[0] == MEMCHECK_COUNT_LEAK_BLOCKS;
   const UWord totals[] = {sum.of[blocks ? HT_LOST_BLOCKS : HT_LOST_BYTES],
                           sum.of[blocks ? HT_POSSIBLY_LOST_BLOCKS : HT_POSSIBLY_LOST_BYTES],
                           sum.of[blocks ? HT_REACHABLE_BLOCKS : HT_REACHABLE_BYTES],
                           sum.of[blocks ? HT_SUPPRESSED_BLOCKS : HT_SUPPRESSED_BYTES]};
   for (UInt i = 0; i < HT_COUNT_OF(totals); i++)
      ht_client_write(args[1 + i], &totals[i], sizeof totals[i]);
}

static UWord run_request(const Request* request, ThreadId tid, const UWord* args)
{
   HChar text[HT_SNAPSHOT_NAME_szB];
   HtVerbCall call = {.slot = tid, .address = args[1]};
   const Addr address = request->text_at != 0 ? args[request->text_at] : 0;
   if (address != 0 && !ht_client_string(text, address, sizeof text))
      ht_request_had_bad_name(false);
   else if (address != 0 && text[0] != '\0')
      call.text = text;
   if (request->is_timed)
      ht_clock_tell();
   return ht_verb_run(request->verb, &call);
}

static void print_to_monitor(const char* text)
{
   VG_(gdb_printf)("%s", text);
}

Bool ht_annotation_request(ThreadId tid, const UWord* args, UWord* result)
{
   for (HtAnnotation kind = 0; kind < HT_N_ANNOTATIONS; kind++) {
      if (annotations[kind] == args[0]) {
         ht_clock_tell_if_exact();
         *result = ht_pools_annotate(tid, kind, (const uintptr_t*)args + 1);
         return True;
      }
   }
   return False;
}

Bool ht_control_request(ThreadId tid, UWord* args, UWord* result)
{
   if (args[0] == VG_USERREQ__GDB_MONITOR_COMMAND) {
      ht_clock_tell();
      *result = ht_verb_run_line(tid, (const HChar*)args[1], print_to_monitor);
      return *result;
   }
   if (args[0] == MEMCHECK_COUNT_LEAKS || args[0] == MEMCHECK_COUNT_LEAK_BLOCKS) {
      count_leaks(args);
      *result = 0;
      return True;
   }
   for (const Request* request = requests; request < requests + HT_COUNT_OF(requests); request++) {
      if (request->number == args[0]) {
         *result = run_request(request, tid, args);
         /* Memcheck counts the errors of each search but a quick one. */
         if (args[0] == MEMCHECK_DO_LEAK_CHECK && args[1] == 0)
            ht_leak_errors_judge();
         return True;
      }
   }
   return False;
}
