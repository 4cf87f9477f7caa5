/* The one table of what heapthr can be told to do, be it by a client request, a monitor command or
 * a function trigger.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ENGINE_CONTROL_VERBS_H
#define HT_ENGINE_CONTROL_VERBS_H

#include "pub_tool_basics.h"

typedef enum {
   HT_VERB_STATUS,
   HT_VERB_SNAPSHOT,
   HT_VERB_START,
   HT_VERB_STOP,
   HT_VERB_WRITE,
   HT_VERB_LEAK_CHECK,
   HT_VERB_MEMCHECK_LEAK_CHECK,
   HT_VERB_MEMCHECK_COUNT_LEAKS,
   HT_VERB_MEMCHECK_COUNT_LEAK_BLOCKS,
   HT_VERB_THREAD_NAME,
   HT_VERB_THREAD_LIVE_BYTES,
   HT_VERB_SET_TYPE,
   HT_N_VERBS
} HtVerbId;

typedef struct {
   ThreadId tid;      /* the caller; a monitor command may have none */
   const HChar* text; /* the verb's string, in the tool's memory; NULL if none was given */
   const UWord* args; /* a client request's words, from its number on */
   Bool from_monitor; /* someone waits for an answer */
} HtVerbCall;

typedef struct {
   UWord (*run)(const HtVerbCall* call); /* gives a client request's result */
   UInt request;                         /* 0 if the program can't ask for it */
   UInt text_arg;                        /* which of the request's words is its string, or 0 */
   const HChar* command;                 /* NULL if it is no monitor command */
   const HChar* operand;                 /* for the monitor's help; NULL if it takes none */
   const HChar* help;
} HtVerb;

extern const HtVerb ht_verbs[HT_N_VERBS];

UWord ht_verb_run(HtVerbId verb, const HtVerbCall* call);

#endif
