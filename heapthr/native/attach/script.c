/* The order of our changes matters. The registers go first and come back last, since a thread that
 * is in the stub undoes all the others by itself.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/attach/script.h"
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

#define ADDRESS_OF(script, field) ((script)->start + offsetof(__typeof__((script)->image), field))

/*--- Writing ---*/

static uintptr_t saved_registers_at(const HtScript* script)
{
   return script->resumes.rsp - HT_RED_ZONE_szB - sizeof(HtSavedRegisters);
}

static uintptr_t extended_state_at(const HtScript* script)
{
   return (saved_registers_at(script) - script->extended_szB) & -(uintptr_t)64;
}

bool ht_script_begin(HtScript* script, HtHold* hold)
{
   *script = (HtScript){.hold = hold, .resumes = hold->resumes, .image.one = 1};
   script->extended_szB =
      ht_hold_extended_state(hold, script->extended_state, sizeof script->extended_state);
   script->start = (extended_state_at(script) - sizeof script->image) & -(uintptr_t)16;
   return script->extended_szB > 0 && ptrace(PTRACE_GETSIGMASK, hold->lwp,
                                             sizeof script->signal_mask, &script->signal_mask) == 0;
}

uintptr_t ht_script_data(HtScript* script, const void* bytes, size_t szB)
{
   const size_t offset = script->used_szB;
   script->used_szB += (szB + 7) / 8 * 8;
   ht_assert(script->used_szB <= sizeof script->image.data);
   if (bytes)
      memcpy(script->image.data + offset, bytes, szB);
   return ADDRESS_OF(script, data) + offset;
}

HtScriptCell ht_script_cell(HtScript* script, uint64_t value)
{
   return ht_script_data(script, &value, sizeof value);
}

void ht_script_step(HtScript* script, HtStep step)
{
   const HtScriptCell zero = ADDRESS_OF(script, zero);
   step.when = step.when ?: ADDRESS_OF(script, one);
   step.unless = step.unless ?: zero;
   step.result = step.result ?: ADDRESS_OF(script, ignored);
   for (int i = 0; i < 4; i++)
      step.arguments[i] = step.arguments[i] ?: zero;
   ht_assert(script->n_steps + 1 < HT_MOST_STEPS);
   script->image.steps[script->n_steps++] = step;
}

/* nanosleep and poll would overwrite what the kernel keeps to restart the thread's own call. */
uintptr_t ht_script_meeting(HtScript* script)
{
   const uintptr_t meeting = ADDRESS_OF(script, steps) + script->n_steps * sizeof(HtStep);
   const struct timespec longest = {0, MEETING_US * 1000};
   const HtScriptCell timeout =
      ht_script_cell(script, ht_script_data(script, &longest, sizeof longest));
   ht_script_step(script, (HtStep){.function = ht_script_cell(script, SYS_ppoll),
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

static void set_signal_mask(const HtScript* script, uint64_t mask)
{
   ptrace(PTRACE_SETSIGMASK, script->hold->lwp, sizeof mask, &mask);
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

static bool go_to(const HtScript* script, uintptr_t step)
{
   struct user_regs_struct registers = script->resumes;
   registers.orig_rax = UINT64_MAX; /* in no system call */
   registers.rip = ht_stub_in(script->hold->tracee, ht_stub_run);
   registers.rsp = script->start;
   registers.rbx = step;
   registers.r12 = ADDRESS_OF(script, step);
   registers.r13 = saved_registers_at(script);
   registers.r14 = extended_state_at(script);
   return registers.rip && ht_hold_set_registers(script->hold, &registers);
}

bool ht_script_start(HtScript* script)
{
   const HtTracee* tracee = script->hold->tracee;
   const HtSavedRegisters saved = saved_registers(script->resumes);
   const HtScriptCell mask = ht_script_cell(script, script->signal_mask);
   ht_script_step(script, (HtStep){.function = ht_script_cell(script, SYS_rt_sigprocmask),
                                   .arguments = {ht_script_cell(script, SIG_SETMASK),
                                                 ht_script_cell(script, mask), 0,
                                                 ht_script_cell(script, sizeof(uint64_t))}});
   script->image.step = ADDRESS_OF(script, steps);
   if (!ht_tracee_write(tracee, saved_registers_at(script), &saved, sizeof saved) ||
       !ht_tracee_write(tracee, extended_state_at(script), script->extended_state,
                        script->extended_szB) ||
       !ht_tracee_write(tracee, script->start, &script->image, sizeof script->image) ||
       !go_to(script, script->image.step))
      return false;
   set_signal_mask(script, script->signal_mask | signals_to_block());
   ht_hold_continue(script->hold);
   return true;
}

uint64_t ht_script_get(const HtScript* script, HtScriptCell cell)
{
   uint64_t value;
   return ht_tracee_read(script->hold->tracee, cell, &value, sizeof value) ? value : 0;
}

void ht_script_set(const HtScript* script, HtScriptCell cell, uint64_t value)
{
   ht_tracee_write(script->hold->tracee, cell, &value, sizeof value);
}

static bool is_held_at(const HtScript* script, uintptr_t step)
{
   const HtHold* hold = script->hold;
   return hold->registers.rbx == step && hold->registers.rsp == script->start && !hold->signal &&
          hold->registers.rip >= ht_stub_in(hold->tracee, ht_stub_run) &&
          hold->registers.rip <= ht_stub_in(hold->tracee, ht_stub_next);
}

bool ht_script_meet(HtScript* script, uintptr_t meeting, uint64_t deadline_us)
{
   HtHold* hold = script->hold;
   uint64_t unblock_us = ht_monotonic_us() + MOST_BLOCKED_US;
   if (hold->state == HT_HOLD_HELD) {
      go_to(script, hold->registers.rbx + sizeof(HtStep));
      ht_hold_continue(hold);
   }
   for (;;) {
      const uint64_t now_us = ht_monotonic_us();
      const uintptr_t step = ht_script_get(script, ADDRESS_OF(script, step));
      const bool is_over = step > meeting || step < script->start || now_us > deadline_us;
      const bool must_stop = step == meeting || is_over || now_us > unblock_us;
      if (must_stop)
         ht_hold_interrupt(hold);
      if (ht_hold_wait(hold, must_stop ? deadline_us : 0)) {
         if (is_held_at(script, meeting))
            return true;
         if (is_over)
            return false;
         if (now_us > unblock_us && ht_script_get(script, ADDRESS_OF(script, step)) == step) {
            set_signal_mask(script, script->signal_mask);
            unblock_us = UINT64_MAX;
         }
         ht_hold_continue(hold);
      } else if (must_stop || hold->state == HT_HOLD_FREE) {
         return false;
      }
      nanosleep(&(struct timespec){0, LOOK_US * 1000}, NULL);
   }
}

void ht_script_return(HtScript* script)
{
   ht_hold_set_extended_state(script->hold, script->extended_state, script->extended_szB);
   set_signal_mask(script, script->signal_mask);
   ht_hold_set_registers(script->hold, &script->resumes);
}

#endif
