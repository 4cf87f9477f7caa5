/* Any number or string here may be wrong.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/requests.h"

#include "engine/control/requests.h"
#include "engine/control/verbs.h"
#include "engine/model/containers.h"
#include "engine/model/notes.h"
#include "engine/model/threads.h"
#include "engine/track/pushed.h"
#include "native/collector/dispatch.h"
#include "native/collector/older_threads.h"
#include "native/collector/recording_notes.h"
#include "native/collector/threads.h"
#include "native/request_events.h"

#include <string.h>

/* The agent has already matched pops with pushes by the program's keys. So one key serves all
 * frames here, and need only differ from the key that ht_pushed_pop looks for. */
enum { FRAME_KEY = 1, MOST_NOTES = 64 };

static HT_VECTOR(HtScriptFunction) functions; /* by the agent's number; 0 if it is undefined */

static const char* unless_empty(const char* text)
{
   return *text ? text : NULL;
}

static const char* second_string(const char* payload, size_t szB)
{
   return unless_empty(payload + HT_MIN(strlen(payload) + 1, szB));
}

static void define_function(uint64_t number, const char* name, const char* file)
{
   if (number >= HT_LAST_FUNCTION_NUMBER)
      return;
   while (functions.n <= number)
      *ht_push(functions) = 0;
   functions.at[number] = ht_script_function_of(name, file);
}

static HtScriptFunction function_numbered(uint32_t number)
{
   if (number == 0)
      return 0;
   return number < functions.n && functions.at[number] ? functions.at[number]
                                                       : ht_script_other_functions();
}

/* A thread that has ended keeps its slot, and so its frames, while it cleans up. */
void ht_requests_frame(HtCell event)
{
   const HtSlot slot = ht_cell_slot(event);
   const uint64_t value = ht_cell_value(event);
   if (slot == HT_NO_SLOT)
      return;
   ht_event_stack = ht_cell_number(event);
   ht_pushed_keep(slot, value % (1 << HT_FRAME_DEPTH_BITS));
   ht_pushed_enter(slot, function_numbered(ht_cell_size(event)),
                   (uint32_t)(value >> HT_FRAME_DEPTH_BITS), FRAME_KEY);
}

static void run_verb(HtSlot slot, HtVerbId verb, uint64_t value, const char* payload, size_t szB)
{
   uintptr_t word_before = 0;
   if (verb == HT_VERB_SET_TYPE && szB >= sizeof word_before) {
      memcpy(&word_before, payload, sizeof word_before);
      payload += sizeof word_before;
   }
   char text[HT_REQUEST_NAME_szB];
   *(char*)mempcpy(text, payload, strnlen(payload, sizeof text - 1)) = '\0';
   if (verb == HT_VERB_WRITE)
      ht_recording_notes_refresh();
   if (verb == HT_VERB_THREAD_NAME && value)
      ht_request_name_lwp(ht_lwp_from_program((uint32_t)value), unless_empty(text));
   else
      ht_verb_run(verb,
                  &(HtVerbCall){slot, unless_empty(text), value, .word_before = &word_before});
}

void ht_requests_handle(uint32_t sender, uint32_t request, uint64_t value, const char* payload,
                        size_t szB)
{
   const HtSlot slot = ht_sender_enter(sender);
   if (request < HT_N_VERBS && request != HT_VERB_STATUS)
      run_verb(slot, request, value, payload, szB);
   else if (request == HT_REQUEST_FUNCTION)
      define_function(value, unless_empty(payload), second_string(payload, szB));
   else if (request == HT_REQUEST_NOTE && second_string(payload, szB) &&
            ht_note_count() < MOST_NOTES)
      ht_note_set(payload, second_string(payload, szB));
   else if (request == HT_REQUEST_BAD_NAME)
      ht_request_had_bad_name(value != 0);
   /* Frames that were pushed before an attach are popped during it. */
   else if (request == HT_REQUEST_STRAY_POP && !ht_process()->attached)
      ht_pushed_pop(slot);
   ht_sender_leave(slot);
}
