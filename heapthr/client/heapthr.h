/* Requests from a program to heapthr, the heap profiler. For C89 and later, and C++.
 *
 * They work under both recorders, and there is nothing to link. With no recorder, each takes a few
 * nanoseconds, does nothing and gives 0. With NVALGRIND defined they leave no code, and their
 * arguments are not evaluated. The recorder copies each string, and cuts one that is longer than
 * 255 bytes, or a file's name after 1,023.
 *
 * This file alone is under the BSD Zero Clause licence, so that any program may include it:
 *
 * Permission to use, copy, modify, and/or distribute this software for any purpose with or without
 * fee is hereby granted.
 *
 * THE SOFTWARE IS PROVIDED "AS IS" AND THE AUTHOR DISCLAIMS ALL WARRANTIES WITH REGARD TO THIS
 * SOFTWARE INCLUDING ALL IMPLIED WARRANTIES OF MERCHANTABILITY AND FITNESS. IN NO EVENT SHALL THE
 * AUTHOR BE LIABLE FOR ANY SPECIAL, DIRECT, INDIRECT, OR CONSEQUENTIAL DAMAGES OR ANY DAMAGES
 * WHATSOEVER RESULTING FROM LOSS OF USE, DATA OR PROFITS, WHETHER IN AN ACTION OF CONTRACT,
 * NEGLIGENCE OR OTHER TORTIOUS ACTION, ARISING OUT OF OR IN CONNECTION WITH THE USE OR PERFORMANCE
 * OF THIS SOFTWARE.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef HEAPTHR_H
#define HEAPTHR_H

#include <stddef.h>

/* valgrind.h lies beside this file only if the two share a prefix. A program that is compiled
 * without it reaches only the native recorder. */
#if !defined(__VALGRIND_H)
#if !defined(__has_include)
#include <valgrind/valgrind.h>
#elif __has_include("valgrind.h")
#include "valgrind.h"
#elif __has_include(<valgrind/valgrind.h>)
#include <valgrind/valgrind.h>
#endif
#endif

/* These numbers are compiled into programs: add new ones at the end, and change none. */
typedef enum {
   VG_USERREQ__HEAPTHR_SNAPSHOT = 0x48540000, /* VG_USERREQ_TOOL_BASE('H', 'T') */
   VG_USERREQ__HEAPTHR_START,
   VG_USERREQ__HEAPTHR_STOP,
   VG_USERREQ__HEAPTHR_THREAD_NAME,
   VG_USERREQ__HEAPTHR_THREAD_LIVE_BYTES,
   VG_USERREQ__HEAPTHR_WRITE,
   VG_USERREQ__HEAPTHR_LEAK_CHECK,
   VG_USERREQ__HEAPTHR_SET_TYPE,
   VG_USERREQ__HEAPTHR_PUSH_FRAME,
   VG_USERREQ__HEAPTHR_POP_FRAME,
   VG_USERREQ__HEAPTHR_SET_LINE,
   VG_USERREQ__HEAPTHR_HIDE_INTERPRETER,
   VG_USERREQ__HEAPTHR_LABEL
} Vg_HeapthrClientRequest;

#if defined(__VALGRIND_H)
#define HEAPTHR_ASK_VALGRIND_(otherwise, number, a, b, c) \
   ((size_t)VALGRIND_DO_CLIENT_REQUEST_EXPR(otherwise, number, a, b, c, 0, 0))
#else
#define HEAPTHR_ASK_VALGRIND_(otherwise, number, a, b, c) \
   ((void)(a), (void)(b), (void)(c), (size_t)(otherwise))
#endif

/* The native recorder wraps libc's swab, which does nothing when its length is negative. A call
 * with this length is a request: its words are the source, and its answer is the destination. */
#define HEAPTHR_MARK_ (-0x48540000L)

#if defined(NVALGRIND)
#define HEAPTHR_ASK_(number, a, b, c) (0 ? (size_t)(a) + (size_t)(b) + (size_t)(c) : (size_t)0)
#elif defined(__GNUC__) && defined(__linux__) && defined(__LP64__) && !defined(__ANDROID__)
#if defined(__cplusplus)
extern "C" {
#endif
void heapthr_swab_(const void*, void*, long) __asm__("swab")
   __attribute__((__nothrow__, __visibility__("default")));

/* As a function's arguments, C++'s temporaries last until the request has been served. It has no
 * frame, so a pushed frame lies inside its caller's. */
extern __inline__ __attribute__((__gnu_inline__, __always_inline__, __artificial__)) size_t
heapthr_ask_(size_t heapthr_number, size_t heapthr_a, size_t heapthr_b, size_t heapthr_c)
{
   size_t heapthr_answer =
      HEAPTHR_ASK_VALGRIND_((size_t)HEAPTHR_MARK_, heapthr_number, heapthr_a, heapthr_b, heapthr_c);
   if (heapthr_answer == (size_t)HEAPTHR_MARK_) {
      size_t heapthr_words[4];
      heapthr_words[0] = heapthr_number;
      heapthr_words[1] = heapthr_a;
      heapthr_words[2] = heapthr_b;
      heapthr_words[3] = heapthr_c;
      heapthr_answer = 0;
      heapthr_swab_(heapthr_words, &heapthr_answer, HEAPTHR_MARK_);
   }
   return heapthr_answer;
}
#if defined(__cplusplus)
}
#endif

#define HEAPTHR_ASK_(number, a, b, c) heapthr_ask_(number, (size_t)(a), (size_t)(b), (size_t)(c))
#else
#define HEAPTHR_ASK_(number, a, b, c) HEAPTHR_ASK_VALGRIND_(0, number, (a), (b), (c))
#endif

#define HEAPTHR_REQUEST_(name, a, b, c) ((void)HEAPTHR_ASK_(VG_USERREQ__HEAPTHR_##name, a, b, c))

/* Records every counter under a name, for heapthr_print's --at, --from and --to. */
#define HEAPTHR_SNAPSHOT(name) HEAPTHR_REQUEST_(SNAPSHOT, name, 0, 0)

/* Turn the counting of new blocks on and off, in all threads. */
#define HEAPTHR_START HEAPTHR_REQUEST_(START, 0, 0, 0)
#define HEAPTHR_STOP HEAPTHR_REQUEST_(STOP, 0, 0, 0)

/* Writes the profile as it stands. */
#define HEAPTHR_WRITE HEAPTHR_REQUEST_(WRITE, 0, 0, 0)

/* Names the calling thread, without the kernel's limit of 15 characters. */
#define HEAPTHR_THREAD_NAME(name) HEAPTHR_REQUEST_(THREAD_NAME, name, 0, 0)

/* Labels the calling thread's next blocks, for heapthr_print --by=label. A null pointer or an empty
 * text clears the label. A new thread has none. */
#define HEAPTHR_LABEL(text) HEAPTHR_REQUEST_(LABEL, text, 0, 0)

/* The bytes, as a size_t, that the calling thread has allocated and no thread has freed. */
#define HEAPTHR_THREAD_LIVE_BYTES HEAPTHR_ASK_(VG_USERREQ__HEAPTHR_THREAD_LIVE_BYTES, 0, 0, 0)

/* Search for lost blocks, and take a snapshot of the result. */
#define HEAPTHR_LEAK_CHECK HEAPTHR_REQUEST_(LEAK_CHECK, 0, 0, 0)
#define HEAPTHR_LEAK_CHECK_NAMED(name) HEAPTHR_REQUEST_(LEAK_CHECK, name, 0, 0)

/* Gives the live block that starts at `pointer` a type, for heapthr_print --by=type. */
#define HEAPTHR_SET_TYPE(pointer, name) HEAPTHR_REQUEST_(SET_TYPE, pointer, name, 0)

/* For interpreters: the calling thread enters and leaves a function of the script. */
#define HEAPTHR_PUSH_FRAME(function, file, line) HEAPTHR_REQUEST_(PUSH_FRAME, function, file, line)
#define HEAPTHR_POP_FRAME HEAPTHR_REQUEST_(POP_FRAME, 0, 0, 0)

/* The calling thread's innermost pushed frame goes on to another line. */
#define HEAPTHR_SET_LINE(line) HEAPTHR_REQUEST_(SET_LINE, line, 0, 0)

/* Stacks with pushed frames leave out the program or library that holds this C function. */
#define HEAPTHR_HIDE_INTERPRETER(function) HEAPTHR_REQUEST_(HIDE_INTERPRETER, function, 0, 0)

#endif
