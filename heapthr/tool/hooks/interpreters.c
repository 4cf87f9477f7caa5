/* heapthr.h's requests carry their strings each time. The Python hook names a function once and
 * then gives its number, by the requests of client/python/requests.h. Both end in
 * engine/track/pushed.h.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/hooks/interpreters.h"

#include "client/heapthr.h"
#include "client/python/requests.h"
#include "engine/control/requests.h"
#include "engine/control/verbs.h"
#include "engine/model/notes.h"
#include "engine/model/threads.h"
#include "engine/track/pushed.h"
#include "tool/host/client_memory.h"
#include "tool/host/stacks.h"

/* NULL for a string that is missing or empty. */
static const HChar* fetch(HChar* buffer, SizeT room, Addr address)
{
   if (!address)
      return NULL;
   if (ht_client_string(buffer, address, room))
      return buffer[0] ? buffer : NULL;
   ht_request_had_bad_name(true);
   return NULL;
}

static HtScriptFunction function_named(Addr function, Addr file)
{
   HChar name[HT_REQUEST_NAME_szB], path[HT_REQUEST_PATH_szB];
   return ht_script_function_of(fetch(name, sizeof name, function), fetch(path, sizeof path, file));
}

/* Interpreters say "no line" with a negative one. */
static UInt line_from(UWord word)
{
   return (Int)word > 0 ? (UInt)word : 0;
}

static void name_thread(ThreadId caller, UWord lwp, Addr address)
{
   HChar name[HT_REQUEST_NAME_szB];
   const HChar* text = fetch(name, sizeof name, address);
   if (lwp)
      ht_request_name_lwp(lwp, text);
   else
      ht_verb_run(HT_VERB_THREAD_NAME, &(HtVerbCall){.slot = caller, .text = text});
}

static void note(Addr kind_address, Addr text_address)
{
   HChar kind[HT_REQUEST_NAME_szB], text[HT_REQUEST_PATH_szB];
   if (fetch(kind, sizeof kind, kind_address) && fetch(text, sizeof text, text_address))
      ht_note_set(kind, text);
}

Bool ht_interpreter_quick_request(ThreadId tid, const UWord* arguments, UWord* result)
{
   switch (arguments[0]) {
   case HT_USERREQ_AT_LINE:
      *result = ht_pushed_set_line(tid, arguments[1], line_from(arguments[2]));
      return True;
   case HT_USERREQ_ENTER:
      *result = ht_pushed_enter(tid, ht_is_script_function(arguments[3]) ? arguments[3] : 0,
                                line_from(arguments[2]), arguments[1]);
      return True;
   case HT_USERREQ_LEAVE: {
      const HtScriptFunction function = ht_pushed_innermost(tid);
      *result = ht_pushed_leave(tid, arguments[1]) ? function : HT_OTHER_FRAME;
      while (*result != HT_OTHER_FRAME && ht_pushed_innermost_has(tid, HT_LINK_KEY))
         ht_pushed_leave(tid, HT_LINK_KEY);
      return True;
   }
   case VG_USERREQ__HEAPTHR_SET_LINE:
      ht_pushed_set_line(tid, 0, line_from(arguments[1]));
      *result = 0;
      return True;
   case VG_USERREQ__HEAPTHR_POP_FRAME:
      ht_pushed_pop(tid);
      *result = 0;
      return True;
   default:
      return False;
   }
}

Bool ht_interpreter_request(ThreadId tid, const UWord* arguments, UWord* result)
{
   UWord answer = 0;
   switch (arguments[0]) {
   case VG_USERREQ__HEAPTHR_PUSH_FRAME:
      ht_pushed_enter(tid, function_named(arguments[1], arguments[2]), line_from(arguments[3]), 0);
      break;
   case VG_USERREQ__HEAPTHR_HIDE_INTERPRETER:
      ht_stacks_hide_interpreter(arguments[1]);
      break;
   case HT_USERREQ_FUNCTION:
      answer = function_named(arguments[1], arguments[2]);
      break;
   case HT_USERREQ_LEAVE_ALL:
      ht_pushed_clear(tid);
      break;
   case HT_USERREQ_NAME_THREAD:
      name_thread(tid, arguments[1], arguments[2]);
      break;
   case HT_USERREQ_IS_RECORDED:
      answer = 1;
      break;
   case HT_USERREQ_NOTE:
      note(arguments[1], arguments[2]);
      break;
   default:
      return ht_interpreter_quick_request(tid, arguments, result);
   }
   *result = answer;
   return True;
}
