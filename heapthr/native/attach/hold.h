/* Holding a thread of another process still, reading its registers, and letting it go on unnoticed.
 *
 *    HtHold hold;
 *    if (ht_hold_ask(&hold, &tracee, lwp) == 0 && ht_hold_wait(&hold, deadline_us))
 *       look_at(&hold.registers);
 *    ht_hold_release(&hold);
 *
 * To hold many threads, ask them all, and then wait for each.
 *
 * A stop cuts a system call short. As soon as the thread has stopped, it is set up to restart that
 * call, or to transfer the rest of its bytes (interrupted.h). From then on our death does no harm:
 * the kernel lets the thread go. A signal that comes meanwhile is delivered afterwards, and
 * interrupts the call as it would have. A process that was stopped stays so.
 *
 * All calls for one hold must come from one thread of ours. They reap no other child.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ATTACH_HOLD_H
#define HT_ATTACH_HOLD_H

#include "native/attach/tracee.h"
#include <sys/user.h>

typedef enum {
   HT_HOLD_FREE,    /* not traced, or ended */
   HT_HOLD_RUNNING, /* traced */
   HT_HOLD_HELD
} HtHoldState;

typedef struct {
   HtTracee* tracee;
   int lwp;
   HtHoldState state;

   /* While it is held. */
   struct user_regs_struct registers; /* the program's own, as they were found */
   struct user_regs_struct resumes;   /* those that it will go on with */
   int signal;                        /* one that it was about to get, and gets on release; or 0 */
   bool is_job_stopped;               /* by SIGSTOP or its kin */
} HtHold;

/* Starts tracing the thread, and asks it to stop. Returns 0 or ptrace's errno: ESRCH if the thread
 * has ended, EPERM if it is traced already or we lack the right. */
int ht_hold_ask(HtHold* hold, HtTracee* tracee, int lwp);

/* True once it is held. False if it has ended, or if it hasn't stopped by that time of
 * ht_monotonic_us, as when it waits for a disk or in vfork. */
bool ht_hold_wait(HtHold* hold, uint64_t deadline_us);

/* Lets it go. False if it has still not stopped: then call this again later, since it will stop,
 * and stay so until it is released or we end. */
bool ht_hold_release(HtHold* hold);

/* Its vector and floating-point registers; on x86-64, in XSAVE's form. Returns their size, or 0. */
enum { HT_MOST_EXTENDED_STATE_szB = 16384 };
size_t ht_hold_extended_state(const HtHold* hold, void* to, size_t room_szB);

/*--- For running code in it ---*/

bool ht_hold_set_registers(const HtHold* hold, const struct user_regs_struct* registers);
bool ht_hold_set_extended_state(const HtHold* hold, const void* from, size_t szB);
/* Lets it run, still traced. A signal will stop it, and ht_hold_wait then returns true. */
void ht_hold_continue(HtHold* hold);
/* Asks it to stop again. */
void ht_hold_interrupt(const HtHold* hold);

#endif
