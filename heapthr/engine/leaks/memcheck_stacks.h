/* A stack as Memcheck's suppressions see it: mangled names, a frame for each inlined call, and the
 * allocator on top. Private to leaks/.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_LEAKS_MEMCHECK_STACKS_H
#define HT_LEAKS_MEMCHECK_STACKS_H

#include "engine/host/symbols.h"
#include "engine/model/texts.h"

typedef struct {
   HtText function, object, file; /* each is 0 if unknown */
   uint32_t line;
} HtMemcheckFrame;

/* The frames that Memcheck may put on top for an allocator. Its versions differ, as one of its
 * replacements may call another. */
typedef struct {
   const char* name;
   const char* callee; /* may come before `name`, or in its place; or NULL */
} HtMemcheckAllocator;

typedef struct {
   const HtMemcheckAllocator* at;
   uint32_t n;
} HtMemcheckAllocators;

/* Selects the stack that the two functions below describe. Returns the allocator that it called, or
 * every allocator if that is unknown. Only the program's code tells which, so this needs the
 * program's memory. */
HtMemcheckAllocators ht_memcheck_stack_open(HtStack stack);
/* The allocator's caller is frame 0. Frames are named only as far as they are asked for. NULL past
 * the last. The result lasts until the next call. */
const HtMemcheckFrame* ht_memcheck_frame(uint32_t depth);
/* Whether Memcheck's stack goes on past the last frame, into the program's start-up code. */
bool ht_memcheck_stack_lacks_start_up(void);

#endif
