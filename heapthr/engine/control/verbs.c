/* What each verb does. An answer to a monitor command that starts with "error: " tells of a
 * failure; heapthr_control relies on that.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/control/verbs.h"

#include "client/heapthr.h"
#include "tool/host/clock.h"
#include "tool/host/client_memory.h"
#include "engine/track/collect.h"
#include "engine/control/status.h"
#include "tool/heap/heap.h"
#include "engine/leaks/leaks.h"
#include "engine/model/accounting.h"
#include "engine/model/notes.h"
#include "engine/model/pieces.h"
#include "engine/model/snapshots.h"
#include "engine/store/output.h"

#include "pub_tool_gdbserver.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_options.h"

/* From memcheck.h, where they are fixed for good. */
enum {
   MEMCHECK_DO_LEAK_CHECK = VG_USERREQ_TOOL_BASE('M', 'C') + 6,
   MEMCHECK_COUNT_LEAKS = VG_USERREQ_TOOL_BASE('M', 'C') + 7,
   MEMCHECK_COUNT_LEAK_BLOCKS = VG_USERREQ_TOOL_BASE('M', 'C') + 12
};

#define answer(call, ...) ((call)->from_monitor ? (void)VG_(gdb_printf)(__VA_ARGS__) : (void)0)

static UWord status(const HtVerbCall* call)
{
   if (call->text != NULL && !VG_STREQ(call->text, "json"))
      answer(call, "error: status takes `json`, or no argument\n");
   else
      ht_status_print(call->text != NULL);
   return 0;
}

static UWord write_profile(const HtVerbCall* call)
{
   if (ht_output_write(HT_WRITE_REQUEST, 0))
      answer(call, "wrote %s\n", ht_output_path());
   else
      answer(call, "error: the profile was not written: %s\n", ht_output_error());
   return 0;
}

/* Whoever takes a snapshot from outside wants to read it next. */
static void follow_snapshot(const HtVerbCall* call, const HChar* name)
{
   if (!call->from_monitor)
      return;
   if (name != NULL)
      answer(call, "took snapshot %s\n", name);
   write_profile(call);
   if (name == NULL)
      answer(call, "error: took no snapshot: the limits are %d of one name, and %d in all\n",
             HT_MOST_SNAPSHOTS_OF_A_NAME, HT_MOST_NAMED_SNAPSHOTS);
}

static UWord snapshot(const HtVerbCall* call)
{
   ht_clock_now_us();
   follow_snapshot(call, ht_snapshot_take(call->text ?: "snapshot", false));
   return 0;
}

static UWord check_leaks(const HtVerbCall* call)
{
   ht_clock_now_us();
   const HChar* name = ht_leaks_search(call->text ?: "leak-check");
   if (call->from_monitor || VG_(clo_verbosity) > 0)
      ht_leaks_print_summary(call->from_monitor ? VG_(gdb_printf) : VG_(umsg));
   follow_snapshot(call, name);
   return 0;
}

/* Stores the latest search's totals where Memcheck would. Nothing is ever suppressed. */
static UWord count_leaks(const HtVerbCall* call)
{
   HtCounts sum = {0};
   for (uint32_t site = 0; site < ht_site_count(); site++) {
      const HtCounts counts = ht_site_counts(site);
      ht_counts_add(&sum, &counts);
   }
   const Bool blocks = call->args[0] == MEMCHECK_COUNT_LEAK_BLOCKS;
   const UWord totals[] = {sum.of[blocks ? HT_LOST_BLOCKS : HT_LOST_BYTES],
                           sum.of[blocks ? HT_POSSIBLY_LOST_BLOCKS : HT_POSSIBLY_LOST_BYTES],
                           sum.of[blocks ? HT_REACHABLE_BLOCKS : HT_REACHABLE_BYTES], 0};
   for (UInt i = 0; i < HT_COUNT_OF(totals); i++)
      ht_client_write(call->args[1 + i], &totals[i], sizeof totals[i]);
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

static HtTag tag_with_type(uint32_t site, const HChar* type)
{
   HtTagParts parts = ht_tag_parts(ht_site(site)->tag);
   parts.type = ht_text_of(type);
   return ht_tag_of(parts);
}

/* For elements with a destructor, new[] returns the address that follows their count, which is
 * padded to their alignment. A count of 1 would match too much else. */
static Addr start_of_array(Addr address)
{
   HtBlock block;
   UWord count;
   if (!ht_heap_find_around(address, &block))
      return address;
   const SizeT offset = address - block.address;
   const Bool is_array = offset >= sizeof count && offset <= 64 && (offset & (offset - 1)) == 0 &&
                         ht_client_read(&count, address - sizeof count, sizeof count) &&
                         count > 1 && (block.szB - offset) % count == 0;
   return is_array ? block.address : address;
}

static void type_piece(HtPiece* piece, Addr address, const HChar* type)
{
   if (!ht_is_counted(piece->site))
      return;
   ht_piece_retag(piece, tag_with_type(piece->site, type));
   if (piece->pool == NULL)
      ht_heap_set_site(address, piece->site);
}

static void type_block(Addr address, const HChar* type)
{
   HtBlock block;
   if (!ht_heap_find(address, &block)) {
      ht_note_set("bad-type",
                  "The program gave HEAPTHR_SET_TYPE a pointer that is not the start of "
                  "a live block, so that type is missing. Pass the pointer that the "
                  "allocator returned.");
   } else if (ht_is_counted(block.site)) {
      const HtTag tag = tag_with_type(block.site, type);
      ht_heap_set_site(address, ht_account_retag(block.site, tag, address, block.szB));
   }
}

static UWord set_type(const HtVerbCall* call)
{
   Addr address = call->args[1];
   if (call->text == NULL || address == 0 || ht_feature_is_on(HT_PAGES_AS_HEAP))
      return 0;
   if (ht_piece_at(address) == NULL)
      address = start_of_array(address);
   HtPiece* piece = ht_piece_at(address);
   if (piece != NULL)
      type_piece(piece, address, call->text);
   else
      type_block(address, call->text);
   return 0;
}

const HtVerb ht_verbs[HT_N_VERBS] = {
   [HT_VERB_STATUS] = {status, .command = "status", .operand = "[json]",
                       .help = "show what each thread holds"},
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
   [HT_VERB_MEMCHECK_LEAK_CHECK] = {check_leaks, MEMCHECK_DO_LEAK_CHECK},
   [HT_VERB_MEMCHECK_COUNT_LEAKS] = {count_leaks, MEMCHECK_COUNT_LEAKS},
   [HT_VERB_MEMCHECK_COUNT_LEAK_BLOCKS] = {count_leaks, MEMCHECK_COUNT_LEAK_BLOCKS},
   [HT_VERB_THREAD_NAME] = {name_thread, VG_USERREQ__HEAPTHR_THREAD_NAME, .text_arg = 1},
   [HT_VERB_THREAD_LIVE_BYTES] = {thread_live_bytes, VG_USERREQ__HEAPTHR_THREAD_LIVE_BYTES},
   [HT_VERB_SET_TYPE] = {set_type, VG_USERREQ__HEAPTHR_SET_TYPE, .text_arg = 2},
};

UWord ht_verb_run(HtVerbId verb, const HtVerbCall* call)
{
   return ht_verbs[verb].run(call);
}
