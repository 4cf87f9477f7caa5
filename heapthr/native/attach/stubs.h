/* The few instructions that we put into a tracee, on x86-64. They go after the end of an object's
 * code, in the rest of its last page, which nothing else uses, and they stay there.
 *
 * Each stub ends by giving the thread back its own state, so none needs a tracer to finish.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ATTACH_STUBS_H
#define HT_ATTACH_STUBS_H

#include "native/attach/tracee.h"

/* The bytes below a stack pointer that belong to the running function. */
enum { HT_RED_ZONE_szB = 128 };

/* Runs a routine: see routine.h. rbx is the step, r12 the word that shows it to the tracer, r13 an
 * HtSavedRegisters, and r14 the extended state in XSAVE's form. rbx moves on at `next`. */
extern const char ht_stub_run[], ht_stub_next[];

/* It ends just below the red zone. */
typedef struct {
   uint64_t r15, r14, r13, r12, r11, r10, r9, r8, rbp, rdi, rsi, rdx, rcx, rbx, rax, flags, rip;
} HtSavedRegisters;

/* memcpy, for routines. libc's has no plain symbol. */
extern const char ht_stub_copy[];

/* Follows a system call for the rest of a transfer, with an HtCompletion on top of the stack.
 * Returns to the program as if the first call had done it all. */
extern const char ht_stub_completed[];

typedef struct {
   uint64_t done_szB, rdi, rsi, rdx, r10, flags, rip, rsp;
} HtCompletion;

/* The tracee's address of a stub. The first call copies them there. 0 if that can't be done. */
uintptr_t ht_stub_in(HtTracee* tracee, const char* stub);
/* The reverse, which writes nothing: our copy of the byte at a tracee's address, or NULL if no stub
 * lies there. It also knows the stubs that an earlier attach has left. */
const char* ht_stub_at(const HtTracee* tracee, uintptr_t address);

#endif
