/* The order of our changes matters. The registers go first and come back last, since a thread that
 * is in the stub undoes all the others by itself.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/attach/routine.h"
#include "native/attach/interrupted.h"
#include "native/attach/stubs.h"
#include "native/shared.h"
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <time.h>

#if defined(__x86_64__)

enum {
   MEETING_US = 20000,
   LOOK_US = 50,
   /* A thread that takes longer may be waiting for one that waits for it to take a signal, as in a
    * collector of garbage. */
   MOST_BLOCKED_US = 200000
};

#define ADDRESS_OF(routine, field) \
   ((routine)->start + offsetof(__typeof__((routine)->image), field))

/*--- Writing ---*/

static uintptr_t saved_registers_at(const HtRoutine* routine)
{
   return routine->resumes.rsp - HT_RED_ZONE_szB - sizeof(HtSavedRegisters);
}

static uintptr_t extended_state_at(const HtRoutine* routine)
{
   return (saved_registers_at(routine) - routine->extended_szB) & -(uintptr_t)64;
}

bool ht_routine_begin(HtRoutine* routine, HtHold* hold)
{
   *routine = (HtRoutine){.hold = hold, .resumes = hold->resumes, .image.one = 1};
   routine->extended_szB =
      ht_hold_extended_state(hold, routine->extended_state, sizeof routine->extended_state);
   routine->start = (extended_state_at(routine) - sizeof routine->image) & -(uintptr_t)16;
   return routine->extended_szB > 0 &&
          ptrace(PTRACE_GETSIGMASK, hold->lwp, sizeof routine->signal_mask,
                 &routine->signal_mask) == 0;
}

uintptr_t ht_routine_data(HtRoutine* routine, const void* bytes, size_t szB)
{
   const size_t offset = routine->used_szB;
   routine->used_szB += (szB + 7) / 8 * 8;
   ht_assert(routine->used_szB <= sizeof routine->image.data);
   if (bytes)
      memcpy(routine->image.data + offset, bytes, szB);
   return ADDRESS_OF(routine, data) + offset;
}

HtRoutineCell ht_routine_cell(HtRoutine* routine, uint64_t value)
{
   return ht_routine_data(routine, &value, sizeof value);
}

void ht_routine_step(HtRoutine* routine, HtStep step)
{
   const HtRoutineCell zero = ADDRESS_OF(routine, zero);
   step.when = step.when ?: ADDRESS_OF(routine, one);
   step.unless = step.unless ?: zero;
   step.result = step.result ?: ADDRESS_OF(routine, ignored);
   for (int i = 0; i < 4; i++)
      step.arguments[i] = step.arguments[i] ?: zero;
   ht_assert(routine->n_steps + 1 < HT_MOST_STEPS);
   routine->image.steps[routine->n_steps++] = step;
}

/* nanosleep and poll would overwrite what the kernel keeps to restart the thread's own call. */
uintptr_t ht_routine_meeting(HtRoutine* routine)
{
   const uintptr_t meeting = ADDRESS_OF(routine, steps) + routine->n_steps * sizeof(HtStep);
   const struct timespec longest = {0, MEETING_US * 1000};
   const HtRoutineCell timeout =
      ht_routine_cell(routine, ht_routine_data(routine, &longest, sizeof longest));
   ht_routine_step(routine, (HtStep){.function = ht_routine_cell(routine, SYS_ppoll),
                                     .arguments = {0, 0, timeout}});
   return meeting;
}

/*--- Running ---*/

/* What the kernel would make of the registers if no handler ran. */
static HtSavedRegisters saved_registers(struct user_regs_struct r)
{
   enum { SYSCALL_szB = 2 };
   if (ht_interrupted_will_restart(&r)) {
      r.rax = (long)r.rax == -HT_RESTART_FROM_BLOCK ? SYS_restart_syscall : r.orig_rax;
      r.rip -= SYSCALL_szB;
   }
   return (HtSavedRegisters){r.r15, r.r14, r.r13, r.r12, r.r11, r.r10, r.r9,     r.r8, r.rbp,
                             r.rdi, r.rsi, r.rdx, r.rcx, r.rbx, r.rax, r.eflags, r.rip};
}

static void set_signal_mask(const HtRoutine* routine, uint64_t mask)
{
   ptrace(PTRACE_SETSIGMASK, routine->hold->lwp, sizeof mask, &mask);
}

/* A fault whose signal is blocked erases its handler. And a thread in setuid waits for all others
 * to take glibc's signal, with a lock that dlopen needs. */
static uint64_t signals_to_block(void)
{
   enum { GLIBC_SETXID = 33 };
   static const int spared[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS, GLIBC_SETXID};
   uint64_t mask = UINT64_MAX;
   for (size_t i = 0; i < sizeof spared / sizeof *spared; i++)
      mask &= ~((uint64_t)1 << (spared[i] - 1));
   return mask;
}

static bool go_to(const HtRoutine* routine, uintptr_t step)
{
   struct user_regs_struct registers = routine->resumes;
   registers.orig_rax = UINT64_MAX; /* in no system call */
   registers.rip = ht_stub_in(routine->hold->tracee, ht_stub_run);
   registers.rsp = routine->start;
   registers.rbx = step;
   registers.r12 = ADDRESS_OF(routine, step);
   registers.r13 = saved_registers_at(routine);
   registers.r14 = extended_state_at(routine);
   return registers.rip && ht_hold_set_registers(routine->hold, &registers);
}

bool ht_routine_start(HtRoutine* routine)
{
   const HtTracee* tracee = routine->hold->tracee;
   const HtSavedRegisters saved = saved_registers(routine->resumes);
   const HtRoutineCell mask = ht_routine_cell(routine, routine->signal_mask);
   ht_routine_step(routine, (HtStep){.function = ht_routine_cell(routine, SYS_rt_sigprocmask),
                                     .arguments = {ht_routine_cell(routine, SIG_SETMASK),
                                                   ht_routine_cell(routine, mask), 0,
                                                   ht_routine_cell(routine, sizeof(uint64_t))}});
   routine->image.step = ADDRESS_OF(routine, steps);
   if (!ht_tracee_write(tracee, saved_registers_at(routine), &saved, sizeof saved) ||
       !ht_tracee_write(tracee, extended_state_at(routine), routine->extended_state,
                        routine->extended_szB) ||
       !ht_tracee_write(tracee, routine->start, &routine->image, sizeof routine->image) ||
       !go_to(routine, routine->image.step))
      return false;
   set_signal_mask(routine, routine->signal_mask | signals_to_block());
   ht_hold_continue(routine->hold);
   return true;
}

uint64_t ht_routine_get(const HtRoutine* routine, HtRoutineCell cell)
{
   uint64_t value;
   return ht_tracee_read(routine->hold->tracee, cell, &value, sizeof value) ? value : 0;
}

void ht_routine_set(const HtRoutine* routine, HtRoutineCell cell, uint64_t value)
{
   ht_tracee_write(routine->hold->tracee, cell, &value, sizeof value);
}

static bool is_held_at(const HtRoutine* routine, uintptr_t step)
{
   const HtHold* hold = routine->hold;
   return hold->registers.rbx == step && hold->registers.rsp == routine->start && !hold->signal &&
          hold->registers.rip >= ht_stub_in(hold->tracee, ht_stub_run) &&
          hold->registers.rip <= ht_stub_in(hold->tracee, ht_stub_next);
}

bool ht_routine_meet(HtRoutine* routine, uintptr_t meeting, uint64_t deadline_us)
{
   HtHold* hold = routine->hold;
   uint64_t unblock_us = ht_monotonic_us() + MOST_BLOCKED_US;
   if (hold->state == HT_HOLD_HELD) {
      go_to(routine, hold->registers.rbx + sizeof(HtStep));
      ht_hold_continue(hold);
   }
   for (;;) {
      const uint64_t now_us = ht_monotonic_us();
      const uintptr_t step = ht_routine_get(routine, ADDRESS_OF(routine, step));
      const bool is_over = step > meeting || step < routine->start || now_us > deadline_us;
      const bool must_stop = step == meeting || is_over || now_us > unblock_us;
      if (must_stop)
         ht_hold_interrupt(hold);
      if (ht_hold_wait(hold, must_stop ? deadline_us : 0)) {
         if (is_held_at(routine, meeting))
            return true;
         if (is_over)
            return false;
         if (now_us > unblock_us && ht_routine_get(routine, ADDRESS_OF(routine, step)) == step) {
            set_signal_mask(routine, routine->signal_mask);
            unblock_us = UINT64_MAX;
         }
         ht_hold_continue(hold);
      } else if (must_stop || hold->state == HT_HOLD_FREE) {
         return false;
      }
      nanosleep(&(struct timespec){0, LOOK_US * 1000}, NULL);
   }
}

void ht_routine_return(HtRoutine* routine)
{
   ht_hold_set_extended_state(routine->hold, routine->extended_state, routine->extended_szB);
   set_signal_mask(routine, routine->signal_mask);
   ht_hold_set_registers(routine->hold, &routine->resumes);
}

#endif
