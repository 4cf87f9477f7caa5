/* From a running thread to its stack: stacks.c answers ht_stack_of_event.
 *
 * Each distinct stack is one ExeContext, made once, and has a small number. Its frames run from the
 * allocator's caller outward: the preload's own frames are left out, and so is start-up code below
 * main, unless --show-below-main=yes.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_HOST_STACKS_H
#define HT_TOOL_HOST_STACKS_H

#include "engine/host/symbols.h"

#include "pub_tool_basics.h"
#include "pub_tool_execontext.h"

/* Call once the options are read. With `check`, every stack is compared with the core's. */
void ht_stacks_init(Bool check);

/* A thread starts, or stops, to run translated code. */
void ht_stacks_code_runs(Bool runs);

/* The program or library that holds this address is an interpreter. */
void ht_stacks_hide_interpreter(Addr address);

/* The program unmapped or replaced this range, which may have held code. */
void ht_stacks_forget_range(Addr start, SizeT szB);

/* If stacks were checked, prints "unwind check: N stacks, M mismatches" and how they were found. */
void ht_stacks_print_check(void);

#endif
