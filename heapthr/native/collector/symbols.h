/* The collector's side of engine/host/symbols.h, which symbols/ implements on libdw, but for
 * ht_stack_of_event. This header is how it learns what the agent has sent.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_SYMBOLS_H
#define HT_COLLECTOR_SYMBOLS_H

#include "engine/host/symbols.h"
#include "native/events.h"

#include <sys/types.h>

/* For this and the next, `pid` is the program's number in /proc. */
void ht_symbols_start(pid_t pid, uint32_t num_callers, bool show_below_main);
/* This copy of the collector now serves a forked child. */
void ht_symbols_forked(pid_t pid);

/* Takes any of the events that native/stack_events.h describes, whatever it holds. */
void ht_symbols_event(HtEventKind kind, uint32_t number, uint64_t value, const void* payload,
                      size_t szB);

/* Answer HT_CALL_RULE and HT_CALL_MAIN. The result is from ht_alloc, or NULL. */
char* ht_symbols_rule_reply(const void* payload, size_t szB);
char* ht_symbols_main_reply(const void* payload, size_t szB);

/* Public only so that ht_symbols_stack can be inlined. */
extern struct HtStackNumbers {
   HtStack* at; /* by the agent's number */
   size_t n, room;
} ht_stack_numbers;

/* The stack to which the agent has given this number; 0 if there is none. */
static inline HtStack ht_symbols_stack(uint32_t number)
{
   return HT_LIKELY(number < ht_stack_numbers.n) ? ht_stack_numbers.at[number] : 0;
}

#endif
