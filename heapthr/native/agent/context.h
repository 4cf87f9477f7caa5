/* A thread's context is its label and its pushed frames. The agent keeps it, and sends what has
 * changed only before the thread's next stack. So a change that no recorded block sees costs no
 * event.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_AGENT_CONTEXT_H
#define HT_AGENT_CONTEXT_H

#include "engine/control/requests.h"
#include "native/agent/session.h"

/* Bits of ht_self.context. */
enum { HT_LABEL_UNSENT = 1, HT_FRAMES_UNSENT = 2, HT_IN_SCRIPT = 4 };

/* Call the functions below between these two, but for ht_context_send. ht_context_open fails if the
 * thread can have no context, or if a signal handler has interrupted it in the unwinder or in
 * another change. */
bool ht_context_open(void);
void ht_context_close(void);

/* Returns room for the new label's text: HT_REQUEST_NAME_szB bytes. */
char* ht_context_new_label(void);

/* As in engine/track/pushed.h. `wrapper_frame` is that of the request's wrapper. */
uintptr_t ht_context_enter(uint32_t function, uintptr_t line, uintptr_t key, void* wrapper_frame);
bool ht_context_leave(uintptr_t key, uint32_t* function);
bool ht_context_set_line(uintptr_t key, uintptr_t line);
bool ht_context_innermost_has(uintptr_t key);
void ht_context_leave_all(void);

/* For ht_stack_at, if ht_self.context is set. Sends the changes, and returns whether the thread has
 * frames to show. */
bool ht_context_send(void);

#endif
