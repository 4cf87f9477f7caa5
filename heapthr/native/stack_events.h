/* The part of the protocol that tells of stacks and of the objects that their addresses lie in. An
 * object is the program or a library.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_NATIVE_STACK_EVENTS_H
#define HT_NATIVE_STACK_EVENTS_H

#include "native/events.h"
#include "unwind/rules.h"

/* HT_EVENT_STACK gives a stack its number. Its payload is the addresses, as in HtStackFrames, and
 * its value is 1 if the stack goes on beyond them. The agent knows no function's name, so it sends
 * one address more than --num-callers, and the collector drops the start-up code. One stack may get
 * several numbers. */
enum { HT_MOST_SENT_IPS = HT_MOST_PAYLOAD_szB / sizeof(uintptr_t) };

/* HT_EVENT_OBJECT and HT_EVENT_OBJECT_GONE have the loader's handle for an object as their value.
 * The first comes twice: when the object is loaded, so that its file is opened while it still
 * exists, and with `end` set before the first stack that has an address in it. It may be repeated.
 */
enum { HT_SENT_BUILD_ID_szB = 64 };

typedef struct {
   uint64_t bias;       /* added to the addresses in the file */
   uint64_t start, end; /* of all its segments */
   uint8_t is_program;
   uint8_t build_id_szB;
   uint8_t build_id[HT_SENT_BUILD_ID_szB];
   char path[]; /* as the loader knows it; fills the rest of the payload */
} HtObjectEvent;

/* HT_CALL_RULE has a code address of 64 bits as its payload. The reply is this word in lower-case
 * hexadecimal, or empty if the object's .debug_frame has no rule there. */
typedef union {
   uint64_t word;
   HtRule rule;
} HtSentRule;

/* HT_CALL_MAIN has any address in an object, and is answered in the same way: with where `main` is
 * in that object's file. A hidden interpreter's `main` stays in stacks. */
typedef union {
   uint64_t word;
   struct {
      uint32_t start, szB;
   };
} HtSentMain;

/* HT_EVENT_UNWIND_CHECK has this payload at the end. With none, its number is what the quick
 * unwinder found for a stack, and its value is the other number that the library found. */
typedef struct {
   uint64_t n_remembered, n_walked, n_by_library;
} HtUnwindCounts;

#endif
