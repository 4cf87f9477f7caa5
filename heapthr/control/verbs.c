/* What each verb does. An answer to a monitor command that starts with "error: " tells of a
 * failure; heapthr_control relies on that.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "control/verbs.h"

#include "client/heapthr.h"
#include "clock.h"
#include "control/collect.h"
#include "heap/heap.h"
#include "leaks/leaks.h"
#include "model/accounting.h"
#include "model/snapshots.h"

#include "pub_tool_gdbserver.h"
#include "pub_tool_libcprint.h"

#define answer(call, ...) ((call)->from_monitor ? (void)VG_(gdb_printf)(__VA_ARGS__) : (void)0)

static UWord status(const HtVerbCall* call)
{
   return 0;
}

static UWord write_profile(const HtVerbCall* call)
{
   return 0;
}

static UWord snapshot(const HtVerbCall* call)
{
   ht_clock_now_us();
   const HChar* name = ht_snapshot_take(call->text != NULL ? call->text : "snapshot", false);
   answer(call, "took snapshot %s\n", name);
   return 0;
}

static UWord check_leaks(const HtVerbCall* call)
{
   ht_clock_now_us();
   ht_leaks_search(call->text != NULL ? call->text : "leak-check");
   ht_leaks_print_summary(call->from_monitor ? VG_(gdb_printf) : VG_(umsg));
   return 0;
}

static UWord start(const HtVerbCall* call)
{
   ht_collect_set_all(True);
   answer(call, "collection is on\n");
   return 0;
}

static UWord stop(const HtVerbCall* call)
{
   ht_collect_set_all(False);
   answer(call, "collection is off\n");
   return 0;
}

static UWord name_thread(const HtVerbCall* call)
{
   HtRow* row = ht_threads[call->tid].row;
   if (call->text != NULL) {
      row->name = ht_text_of(call->text);
      row->named_by_request = true;
   }
   return 0;
}

static UWord thread_live_bytes(const HtVerbCall* call)
{
   return ht_threads[call->tid].row->track.live_bytes;
}

static UWord set_type(const HtVerbCall* call)
{
   HtBlock block;
   if (call->text == NULL || !ht_heap_find(call->args[1], &block) || block.site == HT_UNCOUNTED)
      return 0;
   HtTagParts parts = ht_tag_parts(ht_site(block.site)->tag);
   parts.type = ht_text_of(call->text);
   ht_heap_set_site(block.address,
                    ht_account_retag(block.site, ht_tag_of(parts), block.address, block.szB));
   return 0;
}

const HtVerb ht_verbs[HT_N_VERBS] = {
   [HT_VERB_STATUS] = {status, .command = "status", .help = "show what each thread holds"},
   [HT_VERB_SNAPSHOT] = {snapshot, VG_USERREQ__HEAPTHR_SNAPSHOT, .text_arg = 1,
                         .command = "snapshot", .operand = "[NAME]",
                         .help = "take a snapshot, and write the profile"},
   [HT_VERB_START] = {start, VG_USERREQ__HEAPTHR_START, .command = "start",
                      .help = "count new blocks, in all threads"},
   [HT_VERB_STOP] = {stop, VG_USERREQ__HEAPTHR_STOP, .command = "stop",
                     .help = "stop counting new blocks"},
   [HT_VERB_WRITE] = {write_profile, VG_USERREQ__HEAPTHR_WRITE, .command = "write",
                      .help = "write the profile"},
   [HT_VERB_LEAK_CHECK] = {check_leaks, VG_USERREQ__HEAPTHR_LEAK_CHECK, .text_arg = 1,
                           .command = "leak_check", .operand = "[NAME]",
                           .help =
                              "search for lost blocks, take a snapshot, and write the profile"},
   [HT_VERB_THREAD_NAME] = {name_thread, VG_USERREQ__HEAPTHR_THREAD_NAME, .text_arg = 1},
   [HT_VERB_THREAD_LIVE_BYTES] = {thread_live_bytes, VG_USERREQ__HEAPTHR_THREAD_LIVE_BYTES},
   [HT_VERB_SET_TYPE] = {set_type, VG_USERREQ__HEAPTHR_SET_TYPE, .text_arg = 2},
};

UWord ht_verb_run(HtVerbId verb, const HtVerbCall* call)
{
   return ht_verbs[verb].run(call);
}
