/* PTRACE_SEIZE and PTRACE_INTERRUPT send no signal, so there is none to hide or to lose.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/attach/hold.h"
#include "native/attach/interrupted.h"
#include "native/shared.h"
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(__x86_64__)
enum { EXTENDED_SET = NT_X86_XSTATE };
#else
enum { EXTENDED_SET = NT_PRFPREG };
#endif

/* Until we have seen the stop, our death would leave its system call cut short. So the first looks
 * follow each other closely. */
enum { SPIN_US = 50, NAP_US = 20 };

static size_t get_set(const HtHold* hold, long set, void* to, size_t room_szB)
{
   struct iovec buffer = {to, room_szB};
   return ptrace(PTRACE_GETREGSET, hold->lwp, set, &buffer) == 0 ? buffer.iov_len : 0;
}

static bool put_set(const HtHold* hold, long set, const void* from, size_t szB)
{
   return ptrace(PTRACE_SETREGSET, hold->lwp, set, &(struct iovec){(void*)(uintptr_t)from, szB}) ==
          0;
}

size_t ht_hold_extended_state(const HtHold* hold, void* to, size_t room_szB)
{
   return get_set(hold, EXTENDED_SET, to, room_szB);
}

bool ht_hold_set_extended_state(const HtHold* hold, const void* from, size_t szB)
{
   return put_set(hold, EXTENDED_SET, from, szB);
}

bool ht_hold_set_registers(const HtHold* hold, const struct user_regs_struct* registers)
{
   return put_set(hold, NT_PRSTATUS, registers, sizeof *registers);
}

void ht_hold_interrupt(const HtHold* hold)
{
   ptrace(PTRACE_INTERRUPT, hold->lwp, 0L, 0L);
}

int ht_hold_ask(HtHold* hold, HtTracee* tracee, int lwp)
{
   *hold = (HtHold){.tracee = tracee, .lwp = lwp};
   if (ptrace(PTRACE_SEIZE, lwp, 0L, 0L) != 0)
      return errno;
   hold->state = HT_HOLD_RUNNING;
   ht_hold_interrupt(hold);
   return 0;
}

/* A thread that is being killed has no registers, and its end is reported next. */
static void take_stop(HtHold* hold, int status)
{
   if (get_set(hold, NT_PRSTATUS, &hold->registers, sizeof hold->registers) == 0)
      return;
   const bool is_event = status >> 16 == PTRACE_EVENT_STOP;
   hold->state = HT_HOLD_HELD;
   hold->signal = is_event ? 0 : WSTOPSIG(status);
   hold->is_job_stopped = is_event && WSTOPSIG(status) != SIGTRAP;
   hold->resumes = hold->registers;
   if (ht_interrupted_mend(hold->tracee, &hold->resumes))
      ht_hold_set_registers(hold, &hold->resumes);
}

bool ht_hold_wait(HtHold* hold, uint64_t deadline_us)
{
   const uint64_t start_us = ht_monotonic_us();
   while (hold->state == HT_HOLD_RUNNING) {
      int status;
      const int found = waitpid(hold->lwp, &status, __WALL | WNOHANG);
      const uint64_t now_us = ht_monotonic_us();
      if (found > 0 && WIFSTOPPED(status))
         take_stop(hold, status);
      else if (found != 0)
         hold->state = HT_HOLD_FREE;
      else if (now_us >= deadline_us)
         break;
      else if (now_us - start_us > SPIN_US)
         usleep((useconds_t)(NAP_US + (now_us - start_us) / 16));
   }
   return hold->state == HT_HOLD_HELD;
}

void ht_hold_continue(HtHold* hold)
{
   ptrace(PTRACE_CONT, hold->lwp, 0L, (long)hold->signal);
   hold->state = HT_HOLD_RUNNING;
}

/* A detach fails only for a thread that is being killed. Its parent learns of that after we have.
 */
bool ht_hold_release(HtHold* hold)
{
   enum { DYING_US = 1000000 };
   if (ht_hold_wait(hold, 0)) {
      const bool is_dying = ptrace(PTRACE_DETACH, hold->lwp, 0L, (long)hold->signal) != 0;
      hold->state = is_dying ? HT_HOLD_RUNNING : HT_HOLD_FREE;
      ht_hold_wait(hold, hold->lwp == hold->tracee->pid ? 0 : ht_monotonic_us() + DYING_US);
   }
   return hold->state == HT_HOLD_FREE;
}
