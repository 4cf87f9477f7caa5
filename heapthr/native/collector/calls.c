/* To add a call, give it an HtCallKind and a row in `handlers`.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/calls.h"

#include "engine/control/requests.h"
#include "engine/control/verbs.h"
#include "engine/leaks/errors.h"
#include "engine/model/settings.h"
#include "engine/track/search.h"
#include "engine/track/track.h"
#include "native/collector/arguments.h"
#include "native/collector/collect.h"
#include "native/collector/kernel/kernel.h"
#include "native/collector/recording_notes.h"
#include "native/collector/ring.h"
#include "native/collector/symbols.h"
#include "native/collector/threads.h"
#include "native/collector/unrecorded.h"

#include <string.h>

typedef struct {
   HtSlot slot; /* has a running thread */
   const char* payload;
   size_t szB;
} Call;

/* Returns the reply, as a string from ht_alloc, or NULL for none. */
typedef char* Handler(const Call* call);

static bool in_exec;
static HtReplyBox* exit_box;

static char* sync_call(const Call* call)
{
   return NULL;
}

/* The reply comes as the collector ends. */
static char* exit_call(const Call* call)
{
   ht_track_search_at_end();
   ht_collect_finish(HT_WRITE_EXIT, 0);
}

static char* exec_call(const Call* call)
{
   if (in_exec)
      ht_track_exec_failed();
   in_exec = true;
   ht_kernel_flush();
   ht_recording_notes_refresh();
   const HtWords lineage = ht_track_before_exec(ht_arguments.trace_children);
   return ht_arguments.trace_children ? ht_arguments_for_successor(lineage) : NULL;
}

static char* rule_call(const Call* call)
{
   return ht_symbols_rule_reply(call->payload, call->szB);
}

static char* main_call(const Call* call)
{
   return ht_symbols_main_reply(call->payload, call->szB);
}

static char* live_bytes_call(const Call* call)
{
   const uintptr_t szB = ht_verb_run(HT_VERB_THREAD_LIVE_BYTES, &(HtVerbCall){.slot = call->slot});
   return ht_format("%llu", (unsigned long long)szB);
}

static char* search_call(const Call* call)
{
   char name[HT_REQUEST_NAME_szB];
   ht_format_into(name, sizeof name, "%s", call->payload);
   ht_verb_run(HT_VERB_LEAK_CHECK, &(HtVerbCall){.slot = call->slot, .text = *name ? name : NULL});
   return NULL;
}

static char* unrecorded_call(const Call* call)
{
   ht_unrecorded_add(call->payload, call->szB);
   return NULL;
}

static Handler* const handlers[HT_N_CALL_KINDS] = {
   [HT_CALL_SYNC] = sync_call,
   [HT_CALL_EXIT] = exit_call,
   [HT_CALL_EXEC] = exec_call,
   [HT_CALL_RULE] = rule_call,
   [HT_CALL_UNRECORDED] = unrecorded_call,
   [HT_CALL_SEARCH] = search_call,
   [HT_CALL_LIVE_BYTES] = live_bytes_call,
   [HT_CALL_MAIN] = main_call,
};

void ht_calls_handle(uint32_t sender, uint64_t kind, uint32_t box, const char* payload, size_t szB)
{
   if (kind >= HT_N_CALL_KINDS || box >= HT_REPLY_BOXES)
      return;
   const Call call = {ht_sender_enter(sender), payload, szB};
   if (kind == HT_CALL_EXIT)
      exit_box = &ht_shared->boxes[box];
   char* reply = handlers[kind](&call);
   ht_sender_leave(call.slot);

   HtReplyBox* to = &ht_shared->boxes[box];
   const size_t reply_szB = reply ? HT_MIN(strlen(reply) + 1, sizeof to->text) : 0;
   ht_memmove(to->text, reply, reply_szB);
   to->szB = (uint32_t)reply_szB;
   HT_STORE(to->state, HT_BOX_ANSWERED);
   ht_futex_wake(&to->state);
   ht_free(reply);
}

uint8_t ht_calls_exit_status(void)
{
   return exit_box ? (uint8_t)ht_leak_errors_exit_status() : 0;
}

void ht_calls_answer_exit(uint8_t status)
{
   enum { MOST_NAPS = 10000, NAP_US = 1000 };
   if (!exit_box || !ht_clo.error_exitcode)
      return;
   exit_box->text[0] = (char)status;
   exit_box->szB = 1;
   HT_STORE(exit_box->state, HT_BOX_ANSWERED);
   ht_futex_wake(&exit_box->state);
   for (int i = 0;
        i < MOST_NAPS && HT_LOAD(exit_box->state) == HT_BOX_ANSWERED && !ht_process_has_ended();
        i++)
      ht_futex_wait(&exit_box->state, HT_BOX_ANSWERED, NAP_US);
}

void ht_calls_after_fork(void)
{
   exit_box = NULL;
}

void ht_calls_exec_failed(bool was_bare)
{
   if (was_bare && !in_exec)
      ht_track_before_exec(false);
   if (was_bare || in_exec)
      ht_track_exec_failed();
   in_exec = false;
}

bool ht_calls_in_exec(void)
{
   return in_exec;
}
