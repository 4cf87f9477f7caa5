/* The functions and stacks of scripts. A script is the code that an interpreter runs, such as
 * Python's, and the interpreter reports its frames by pushing them. Each is stored once.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_MODEL_SCRIPTS_H
#define HT_MODEL_SCRIPTS_H

#include "engine/model/texts.h"

/* Functions count up from 1. */
typedef uint32_t HtScriptFunction;

typedef struct {
   HtText function, file; /* 0 if unknown */
} HtScriptNames;

/* Either string may be NULL. Past a limit, all new functions are one, and a note says so. */
HtScriptFunction ht_script_function_of(const char* function, const char* file);
/* The function that all those past the limit share, for a recorder that has run out of numbers. */
HtScriptFunction ht_script_other_functions(void);
HtScriptNames ht_script_names(HtScriptFunction function);
bool ht_is_script_function(uint64_t number);

/* A script stack is known by its innermost call. Two stacks have no call: the empty one, and the
 * one that stands for the outer calls of a cut stack. */
typedef uint32_t HtScriptStack;
enum { HT_SCRIPT_EMPTY, HT_SCRIPT_CUT, HT_SCRIPT_FIRST_CALL };

typedef struct {
   HtScriptStack caller;
   HtScriptFunction function;
   uint32_t line; /* 0 if unknown */
   uint32_t host; /* the native stack that pushed it, which places it among native frames */
} HtScriptCall;

/* Past a limit, a new stack is HT_SCRIPT_CUT, and a note says so. */
HtScriptStack ht_script_stack_of(HtScriptCall call);
HtScriptCall ht_script_call(HtScriptStack stack);

#endif
