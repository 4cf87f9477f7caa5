/* The frames that an interpreter has pushed, for each thread.
 *
 * Pushing, popping and moving on to a line store nothing lasting. Only ht_pushed_settle makes a
 * script stack of the frames, so the tables grow with the places that allocate, not those that run.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TRACK_PUSHED_H
#define HT_TRACK_PUSHED_H

#include "engine/host/symbols.h"
#include "engine/model/scripts.h"

/* A thread's frames past this number are only counted, with a note. */
enum { HT_MOST_PUSHED_FRAMES = 1 << 18 };

/* Function 0 makes a frame that no stack shows. `key` is any word by which the interpreter knows
 * the frame. Returns how many frames the thread now has. */
uintptr_t ht_pushed_enter(HtSlot slot, HtScriptFunction function, uint32_t line, uintptr_t key);

/* These act on the innermost frame. If there is none, or it has another key, they do nothing and
 * return false. */
bool ht_pushed_leave(HtSlot slot, uintptr_t key);
bool ht_pushed_set_line(HtSlot slot, uintptr_t key, uint32_t line);

/* For HEAPTHR_POP_FRAME: leaves a frame with key 0, and notes it if there is none. */
void ht_pushed_pop(HtSlot slot);

/* The innermost frame's function, or 0. */
HtScriptFunction ht_pushed_innermost(HtSlot slot);
bool ht_pushed_innermost_has(HtSlot slot, uintptr_t key);

/* Pops all but the `n` outermost. */
void ht_pushed_keep(HtSlot slot, size_t n);

/* Pops all. A new thread needs this, since its slot may have served another. */
void ht_pushed_clear(HtSlot slot);

/* Brings the thread's tag up to date. Returns whether it has frames to show. */
bool ht_pushed_settle(HtSlot slot);

/* Until the first push, one test of this is all that script frames cost. */
extern bool ht_any_frame_was_pushed;

/* The native stack of the event in hand. It also brings the thread's tag, which holds its script
 * frames, up to date: so read the tag after it. */
static inline HtStack ht_track_stack(HtSlot slot)
{
   return ht_stack_of_event(slot, HT_UNLIKELY(ht_any_frame_was_pushed) && ht_pushed_settle(slot));
}

#endif
