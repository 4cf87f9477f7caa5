/* Tells the tool of Python's frames and thread names, whichever way the events come. All of this
 * needs the GIL, and leaves the exception state as it was.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_CLIENT_PYTHON_FRAMES_H
#define HT_CLIENT_PYTHON_FRAMES_H

#include "client/python/api.h"
#include "client/python/module.h"
#include "client/python/requests.h"

#include <stdbool.h>

#pragma GCC visibility push(hidden)

/* A frame's key is its code, or else the frame object. False if the interpreter has no room for our
 * mark on code objects. */
bool ht_python_frames_init(bool keys_are_code);

/* From now on the program may switch between stacks of frames with no event, as greenlet does. Two
 * stacks can then end in the same code, so each key is a frame object, and each call checks that
 * the tool has its caller. */
void ht_python_expect_switches(void);

/* A function starts or resumes; it returns, yields or is unwound. */
void ht_python_enter(const void* key, PyObject* code, int line);
void ht_python_leave(const void* key);

/* An exception that is thrown into a chain of `await` or `yield from` goes straight to the
 * innermost frame, and the others run no event. Call this before that frame is entered. */
void ht_python_send_delegators(void);
bool ht_python_is_resumable(PyObject* code);

/* Replaces the thread's frames in the tool with those that the interpreter has now. */
void ht_python_resend(void);

static inline void ht_python_at_line(const void* key, long line)
{
   if (!HT_ASK(AT_LINE, key, line, 0))
      ht_python_resend();
   ht_python_follow_label();
}

/* An integer attribute, or -1. `object` may be NULL. */
long ht_python_number(PyObject* object, const char* attribute);

#pragma GCC visibility pop

#endif
