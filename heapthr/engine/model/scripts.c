/* Two tables, each with a limit, since a program can make up names and lines without end.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/scripts.h"

#include "engine/model/containers.h"
#include "engine/model/notes.h"

enum { MOST_FUNCTIONS = 1 << 18, MOST_CALLS = 1 << 22 };

static HT_VECTOR(HtScriptNames) functions; /* function 1 is element 0 */
static HtIndex by_names;
static HT_VECTOR(HtScriptCall) calls; /* HT_SCRIPT_FIRST_CALL is element 0 */
static HtIndex by_call;

static HtScriptFunction find_function(HtScriptNames names)
{
   const uint32_t hash = ht_hash(names.function, names.file);
   for (HtProbe probe = ht_index_probe(&by_names, hash); ht_index_next(&probe);) {
      const HtScriptNames known = ht_script_names(probe.number);
      if (known.function == names.function && known.file == names.file)
         return probe.number;
   }
   return 0;
}

static HtScriptFunction add_function(HtScriptNames names)
{
   *ht_push(functions) = names;
   ht_index_add(&by_names, ht_hash(names.function, names.file), (uint32_t)functions.n);
   return (HtScriptFunction)functions.n;
}

HtScriptFunction ht_script_other_functions(void)
{
   static HtScriptFunction others;
   if (!others) {
      others = add_function((HtScriptNames){ht_text_of("(other functions)"), 0});
      ht_note_set("script-functions",
                  "The interpreter named too many different functions. The later ones are all "
                  "called (other functions): keep counters and addresses out of the names.");
   }
   return others;
}

HtScriptFunction ht_script_function_of(const char* function, const char* file)
{
   const bool full = functions.n >= MOST_FUNCTIONS;
   HtText (*const text_of)(const char*) = full ? ht_text_find : ht_text_of;
   const HtScriptNames names = {text_of(function ? function : "(unnamed)"),
                                file ? text_of(file) : 0};
   const HtScriptFunction known = file && !names.file ? 0 : find_function(names);
   return known ? known : full ? ht_script_other_functions() : add_function(names);
}

HtScriptNames ht_script_names(HtScriptFunction function)
{
   return functions.at[function - 1];
}

bool ht_is_script_function(uint64_t number)
{
   return number >= 1 && number <= functions.n;
}

static HtScriptStack no_room_for_stack(void)
{
   static bool noted;
   if (!noted)
      ht_note_set("script-stacks",
                  "The script had too many different stacks, so the later ones are cut. A lower "
                  "--num-callers makes fewer.");
   noted = true;
   return HT_SCRIPT_CUT;
}

HtScriptStack ht_script_stack_of(HtScriptCall call)
{
   const uint32_t hash =
      ht_hash((uint64_t)call.caller << 32 | call.function, (uint64_t)call.host << 32 | call.line);
   for (HtProbe probe = ht_index_probe(&by_call, hash); ht_index_next(&probe);) {
      const HtScriptCall known = ht_script_call(probe.number);
      if (known.caller == call.caller && known.function == call.function &&
          known.line == call.line && known.host == call.host)
         return probe.number;
   }
   if (calls.n == MOST_CALLS)
      return no_room_for_stack();
   const HtScriptStack stack = HT_SCRIPT_FIRST_CALL + (HtScriptStack)calls.n;
   *ht_push(calls) = call;
   ht_index_add(&by_call, hash, stack);
   return stack;
}

HtScriptCall ht_script_call(HtScriptStack stack)
{
   return calls.at[stack - HT_SCRIPT_FIRST_CALL];
}
