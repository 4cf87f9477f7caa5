/* How the Python hook calls a recorder. This is private to them, as they are built together.
 *
 * These are HEAPTHR_PUSH_FRAME and its kin, with two additions. A function is named once and then
 * has a number. And a frame has a key, by which the hook learns that it has missed a switch of
 * stacks, such as greenlet makes.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_CLIENT_PYTHON_REQUESTS_H
#define HT_CLIENT_PYTHON_REQUESTS_H

#include "client/heapthr.h"

enum {
   /* (function, file): its number, from 1 */
   HT_USERREQ_FUNCTION = VG_USERREQ__HEAPTHR_SNAPSHOT + 0x1100,
   HT_USERREQ_ENTER,   /* (key, line, function or 0 to show none): the thread's number of frames */
   HT_USERREQ_AT_LINE, /* (key, line): whether the innermost frame has this key */
   HT_USERREQ_LEAVE,   /* (key): the frame's function, or HT_OTHER_FRAME if it has another key */
   HT_USERREQ_LEAVE_ALL,
   HT_USERREQ_NAME_THREAD, /* (LWP or 0 for the caller, name) */
   HT_USERREQ_NOTE,        /* (kind, text), as in engine/model/notes.h */
   HT_USERREQ_IS_RECORDED, /* gives 1 */
};

#define HT_OTHER_FRAME (~0UL)

/* The key of a frame that has no events of its own, and leaves with the one inside it. */
#define HT_LINK_KEY 1UL

#define HT_ASK(request, a, b, c) ((unsigned long)HEAPTHR_ASK_(HT_USERREQ_##request, a, b, c))

#endif
