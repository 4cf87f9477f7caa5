/* From a running thread to its stack.
 *
 * Each distinct stack is one ExeContext, made once, and has a small number. Its frames run from the
 * allocator's caller outward: the preload's own frames are left out, and so is start-up code below
 * main, unless --show-below-main=yes.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_HOST_STACKS_H
#define HT_TOOL_HOST_STACKS_H

#include "engine/host/port.h"

#include "pub_tool_basics.h"
#include "pub_tool_execontext.h"

/* Stacks count up from 1 in order of first sight. 0 is the stack with no frames. */
typedef uint32_t HtStack;

typedef struct {
   const Addr* ips; /* as the core gives them: a caller's is the last byte of its call */
   UInt n_ips;
   DiEpoch epoch; /* to name the frames by; it holds until a library is next unloaded */
   Bool cut;      /* it had more frames than --num-callers */
} HtStackFrames;

/* Call once the options are read. With `check`, every stack is compared with the core's. */
void ht_stacks_init(Bool check);

/* A thread starts, or stops, to run translated code. */
void ht_stacks_code_runs(Bool runs);

/* The stack of a thread whose registers are saved, as they are in a client request. This is the
 * allocator's hot path. */
HtStack ht_stack_of_allocation(ThreadId tid);
/* The stack of a thread anywhere else, as in a system call. */
HtStack ht_stack_of_thread(ThreadId tid);

/* Both of those bring the thread's tag up to date, so read it after them. While the thread has
 * frames of a script, they leave out the interpreter's. This one always does: it is for a thread
 * that is pushing a frame. */
HtStack ht_stack_of_host(ThreadId tid);
/* The program or library that holds this address is an interpreter. */
void ht_stacks_hide_interpreter(Addr address);

/* One more than the highest stack. */
uint32_t ht_stack_count(void);
HtStackFrames ht_stack_frames(HtStack stack);

/* The program unmapped or replaced this range, which may have held code. */
void ht_stacks_forget_range(Addr start, SizeT szB);

/* If stacks were checked, prints "unwind check: N stacks, M mismatches" and how they were found. */
void ht_stacks_print_check(void);

#endif
