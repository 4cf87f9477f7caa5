/* The part of the protocol that carries the program's requests (client/heapthr.h).
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_NATIVE_REQUEST_EVENTS_H
#define HT_NATIVE_REQUEST_EVENTS_H

#include "native/events.h"

/* The number of an HT_EVENT_REQUEST is an HtVerbId, or one of these. Its payload is one string, or
 * two with a zero between them; an empty one is missing.
 *
 * For HT_VERB_THREAD_NAME, the value is the thread's LWP, or 0 for the sender. For
 * HT_VERB_SET_TYPE it is the pointer, and the word before that comes first in the payload. */
enum {
   HT_REQUEST_FUNCTION = 256, /* value: its number, from 1; strings: its name and its file */
   HT_REQUEST_NOTE,           /* strings: the kind and the text */
   HT_REQUEST_BAD_NAME,       /* value: 1 if it was a frame's */
   HT_REQUEST_STRAY_POP
};

/* The agent gives no higher number, and never defines this one. A function may get several. */
enum { HT_LAST_FUNCTION_NUMBER = 5 << 16 };

/* HT_EVENT_FRAME replaces the sender's pushed frames from one depth on by a single frame. Its size
 * is the function's number, or 0 for a frame that no stack shows, and its number is the stack that
 * pushed it. Its value is the line, above HT_FRAME_DEPTH_BITS of depth. */
enum { HT_FRAME_DEPTH_BITS = 19, HT_FRAME_LINE_BITS = 48 - HT_FRAME_DEPTH_BITS };

#endif
