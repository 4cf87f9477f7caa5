/* The frames that an interpreter has pushed, for each thread.
 *
 * Pushing, popping and moving on to a line store nothing lasting. Only ht_pushed_settle makes a
 * script stack of the frames, so the tables grow with the places that allocate, not those that run.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ENGINE_TRACK_PUSHED_H
#define HT_ENGINE_TRACK_PUSHED_H

#include "engine/model/scripts.h"
#include "tool/host/stacks.h"

/* Function 0 makes a frame that no stack shows. `key` is any word by which the interpreter knows
 * the frame. Returns how many frames the thread now has. */
UWord ht_pushed_enter(ThreadId tid, HtScriptFunction function, UInt line, UWord key);

/* These act on the innermost frame. If there is none, or it has another key, they do nothing and
 * return False. */
Bool ht_pushed_leave(ThreadId tid, UWord key);
Bool ht_pushed_set_line(ThreadId tid, UWord key, UInt line);

/* The innermost frame's function, or 0. */
HtScriptFunction ht_pushed_innermost(ThreadId tid);
Bool ht_pushed_innermost_has(ThreadId tid, UWord key);

/* Pops all. A new thread needs this, since its slot may have served another. */
void ht_pushed_clear(ThreadId tid);

/* Brings the thread's tag up to date. Returns whether it has frames to show. */
Bool ht_pushed_settle(ThreadId tid);

/* Where a call that `host` pushed belongs in a later stack of its thread: how many of that stack's
 * frames lie inside it. */
UInt ht_frames_inside(HtStackFrames stack, HtStack host);

#endif
