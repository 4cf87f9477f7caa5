/* Running a list of calls in a borrowed thread, on x86-64.
 *
 * A routine is data on the thread's own stack, below its red zone: cells of 64 bits, and steps that
 * call a function with the values of some cells, and store the result in another. A stub runs it
 * (stubs.h). After the last step the stub gives the thread back its signal mask and all its
 * registers. So the thread never depends on us: if we die, it finishes the routine, and goes on.
 *
 * A meeting is a step at which the thread waits for us for a few milliseconds. We may then read
 * and change cells. From the last meeting we return the thread ourselves, which is better in one
 * way: a signal that came meanwhile interrupts its system call, instead of coming just before it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ATTACH_ROUTINE_H
#define HT_ATTACH_ROUTINE_H

#include "native/attach/hold.h"

/* The tracee's address of a cell. 0 stands for a cell that holds 0. */
typedef uintptr_t HtRoutineCell;

typedef struct {
   HtRoutineCell when, unless; /* tests of the low 32 bits; without `when`, there is no test */
   HtRoutineCell function;     /* its address, or the number of a system call */
   HtRoutineCell arguments[4];
   HtRoutineCell result;
} HtStep;

/* How much stack the thread must have left, for the routine and for what that calls. */
enum { HT_ROUTINE_STACK_szB = 48 << 10 };
enum { HT_MOST_STEPS = 32, HT_ROUTINE_DATA_szB = 6144 };

typedef struct {
   HtHold* hold;
   struct user_regs_struct resumes; /* the thread's own */
   uint64_t signal_mask;
   _Alignas(64) char extended_state[HT_MOST_EXTENDED_STATE_szB];
   size_t extended_szB;

   uintptr_t start; /* of `image` in the tracee, and the stack pointer of the calls */
   size_t n_steps, used_szB;
   struct {
      uint64_t step, zero, one, ignored; /* `step` is the address of the current one, or 0 */
      HtStep steps[HT_MOST_STEPS];
      char data[HT_ROUTINE_DATA_szB];
   } image;
} HtRoutine;

/*--- Writing one, for a thread that is held ---*/

bool ht_routine_begin(HtRoutine* routine, HtHold* hold);
HtRoutineCell ht_routine_cell(HtRoutine* routine, uint64_t value);
/* Copies bytes into the routine, or zeros for NULL. Returns their address in the tracee. */
uintptr_t ht_routine_data(HtRoutine* routine, const void* bytes, size_t szB);
void ht_routine_step(HtRoutine* routine, HtStep step);
/* Returns the meeting's address. */
uintptr_t ht_routine_meeting(HtRoutine* routine);

/*--- Running it ---*/

/* False, with the thread unchanged, if it can't be started. */
bool ht_routine_start(HtRoutine* routine);

/* Runs the thread up to a meeting, and holds it there. False if it has gone past, has ended, or
 * hasn't come by the deadline. */
bool ht_routine_meet(HtRoutine* routine, uintptr_t meeting, uint64_t deadline_us);

/* At a meeting. */
uint64_t ht_routine_get(const HtRoutine* routine, HtRoutineCell cell);
void ht_routine_set(const HtRoutine* routine, HtRoutineCell cell, uint64_t value);

/* At a meeting: skips the rest, and gives the thread its own state. It is still held. */
void ht_routine_return(HtRoutine* routine);

#endif
