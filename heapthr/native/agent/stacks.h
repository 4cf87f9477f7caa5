/* From a wrapper's frame to the number of its stack. docs/unwinding.md tells how.
 *
 * No function here calls malloc, waits for another thread or changes errno.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_NATIVE_AGENT_STACKS_H
#define HT_NATIVE_AGENT_STACKS_H

#include "unwind/memos.h"

/* Call at the start of each recording: it forgets what was sent before. With `check`, every stack
 * is compared with the library's. */
void ht_stacks_start(unsigned num_callers, bool check);
/* Call in a forked child, before its first stack. */
void ht_stacks_after_fork(void);
/* If stacks were checked, sends the counts. */
void ht_stacks_finish(void);

/* Each thread needs this much memory, zeroed at first and aligned to 16 bytes. Little of it is
 * touched. It can serve one thread after another, if each calls ht_stacks_thread_begin on it. */
size_t ht_stacks_thread_size(void);
void ht_stacks_thread_begin(void* thread_memory);

/* The stack of a wrapper's caller; 0 if it is unknown. `wrapper_frame` is the wrapper's
 * __builtin_frame_address(0). `thread_memory` is NULL where the thread's own is in use, as in a
 * signal handler. With `in_script`, the interpreter's frames are left out. */
uint32_t ht_stack_number(void* thread_memory, const void* wrapper_frame, bool in_script);

/* The same at less cost, for a thread that runs no script, and with no check by the library. Gives
 * HT_UNSURE unless the stack is the one that the thread's guesses foresee. */
uint32_t ht_stack_guess(void* thread_memory, const void* wrapper_frame);

/* The program or library that holds this address is an interpreter. */
void ht_stacks_hide_interpreter(uintptr_t address);

/* The loader calls `free` when it has loaded an object, and frees its record of one that it has
 * unloaded. That is how we learn of both without wrapping dlopen, and also of the objects that libc
 * loads for itself. */
extern struct HtLoaderCode {
   uintptr_t start, szB;
} ht_loader_code;

void ht_stacks_loader_frees(const void* block);

static inline bool ht_stacks_is_loader(const void* caller)
{
   return HT_UNLIKELY((uintptr_t)caller - ht_loader_code.start < ht_loader_code.szB);
}

/* Call from the wrapper of `free`, before the real one. It may send events. */
static inline void ht_stacks_notice_free(const void* block, const void* caller)
{
   if (ht_stacks_is_loader(caller))
      ht_stacks_loader_frees(block);
}

#endif
