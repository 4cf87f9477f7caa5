/* Finds the verb for a client request or a monitor command, and fetches its string.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/hooks/requests.h"

#include "tool/host/client_memory.h"
#include "engine/control/verbs.h"
#include "engine/model/notes.h"
#include "engine/model/snapshots.h"

#include "pub_tool_clreq.h"
#include "pub_tool_gdbserver.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcprint.h"

static void print_help(void)
{
   VG_(gdb_printf)("\nheapthr monitor commands:\n");
   for (const HtVerb* verb = ht_verbs; verb < ht_verbs + HT_N_VERBS; verb++) {
      if (verb->command == NULL)
         continue;
      HChar usage[32];
      VG_(snprintf)(usage, sizeof usage, "%s %s", verb->command, verb->operand ?: "");
      VG_(gdb_printf)("  %-18s : %s\n", usage, verb->help);
   }
   VG_(gdb_printf)("\n");
}

static const HChar* skip_spaces(const HChar* text)
{
   while (VG_(isspace)(*text))
      text++;
   return text;
}

/* The verb that the first `length` characters spell, or are the start of no other. */
static Int verb_spelled(const HChar* word, SizeT length)
{
   Int found = -1, n_found = 0;
   for (Int id = 0; id < HT_N_VERBS; id++) {
      if (ht_verbs[id].command != NULL && VG_(strncmp)(ht_verbs[id].command, word, length) == 0) {
         found = id;
         n_found++;
      }
   }
   return n_found == 1 ? found : -1;
}

static Bool run_command(ThreadId tid, const HChar* line)
{
   const HChar* word = skip_spaces(line);
   const SizeT length = VG_(strcspn)(word, " \t");
   if (length > 0 && VG_(strncmp)("help", word, length) == 0) {
      print_help();
      return True;
   }
   const Int id = verb_spelled(word, length);
   if (id < 0)
      return False;
   const HChar* operand = skip_spaces(word + length);
   if (*operand != '\0' && ht_verbs[id].operand == NULL) {
      VG_(gdb_printf)("error: %s takes no argument\n", ht_verbs[id].command);
      return True;
   }
   ht_verb_run(id, &(HtVerbCall){tid, *operand != '\0' ? operand : NULL, .from_monitor = True});
   return True;
}

static UWord run_request(HtVerbId id, ThreadId tid, const UWord* args)
{
   HChar text[HT_SNAPSHOT_NAME_szB];
   HtVerbCall call = {.tid = tid, .args = args};
   const Addr address = ht_verbs[id].text_arg != 0 ? args[ht_verbs[id].text_arg] : 0;
   if (address != 0 && !ht_client_string(text, address, sizeof text))
      ht_note_set("bad-request", "The program passed a name that can't be read to a request of "
                                 "heapthr.h. The name was ignored: check the pointer.");
   else if (address != 0 && text[0] != '\0')
      call.text = text;
   return ht_verb_run(id, &call);
}

Bool ht_control_request(ThreadId tid, UWord* args, UWord* result)
{
   if (args[0] == VG_USERREQ__GDB_MONITOR_COMMAND) {
      *result = run_command(tid, (const HChar*)args[1]);
      return *result;
   }
   for (HtVerbId id = 0; id < HT_N_VERBS; id++) {
      if (ht_verbs[id].request == args[0] && args[0] != 0) {
         *result = run_request(id, tid, args);
         return True;
      }
   }
   return False;
}
