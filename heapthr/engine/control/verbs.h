/* The one table of verbs: what heapthr can be told to do, be it by a request from the program, a
 * command from outside, or a function trigger. Report the time before running one.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_CONTROL_VERBS_H
#define HT_CONTROL_VERBS_H

#include "engine/base/format.h"
#include "engine/host/process.h"

typedef enum {
   HT_VERB_STATUS,
   HT_VERB_SNAPSHOT,
   HT_VERB_START,
   HT_VERB_STOP,
   HT_VERB_WRITE,
   HT_VERB_LEAK_CHECK,
   HT_VERB_THREAD_NAME,
   HT_VERB_THREAD_LIVE_BYTES,
   HT_VERB_SET_TYPE,
   HT_VERB_LABEL,
   HT_N_VERBS
} HtVerbId;

typedef struct {
   HtSlot slot; /* the caller; a command from outside may have none */
   const char*
      text; /* the verb's name or operand, in the engine's memory; NULL if none was given */
   uintptr_t address; /* the block, for HT_VERB_SET_TYPE */
   HtPrinter* print;  /* takes the answer; NULL for the program's own request */
   /* For HT_VERB_SET_TYPE: the word before `address`, which may be an array's count, as it was at
    * the request. With NULL, the engine reads it from the program's memory. */
   const uintptr_t* word_before;
} HtVerbCall;

/* Returns the result of the program's request. */
uintptr_t ht_verb_run(HtVerbId verb, const HtVerbCall* call);

/* Runs a command such as `snapshot warm`, whose verb may be shortened, or `help`. false, with
 * nothing printed, if it is none of ours. An answer's line that starts with "error: " is a failure.
 */
bool ht_verb_run_line(HtSlot slot, const char* line, HtPrinter* print);

#endif
