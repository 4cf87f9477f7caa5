/* A filter is a program in classic BPF. The kernel has checked it, so its jumps go forward and stay
 * inside, and its loads are of whole words of the call's description.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/attach/seccomp.h"
#include "engine/base/format.h"
#include "native/attach/hold.h"
#include "native/attach/interrupted.h"
#include "native/shared.h"
#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <unistd.h>

#if defined(__x86_64__)

typedef enum { NEEDED, MAY_FAIL, NEEDED_FOR_FILE } Need;

typedef struct {
   const char* name;
   int number;
   Need need;
   uint64_t arguments[6];
} Call;

/* Arguments that we can't foresee stand as typical ones. */
#define POINTER 0x7f0000001000
enum {
   FD = 100,
   SIZE = 4096,
   READ_WRITE = PROT_READ | PROT_WRITE,
   FIXED = MAP_PRIVATE | MAP_FIXED
};

/* clang-format off */
#define CALL(name, need, ...) {#name, SYS_##name, need, {__VA_ARGS__}}
static const Call calls[] = {
   /* The script. */
   CALL(memfd_create,    NEEDED,          POINTER, MFD_CLOEXEC | MFD_ALLOW_SEALING),
   CALL(ppoll,           NEEDED,          0, 0, POINTER),
   CALL(rt_sigprocmask,  NEEDED,          SIG_SETMASK, POINTER, 0, 8),
   CALL(restart_syscall, NEEDED,          0),
   CALL(close,           NEEDED,          FD),
   CALL(openat,          NEEDED_FOR_FILE, (uint64_t)AT_FDCWD, POINTER, O_RDWR | O_CREAT | O_EXCL),
   CALL(unlink,          NEEDED_FOR_FILE, POINTER),
   /* dlopen, and the malloc that it calls. */
   CALL(openat,          NEEDED,          (uint64_t)AT_FDCWD, POINTER, O_RDONLY | O_CLOEXEC),
   CALL(read,            NEEDED,          FD, POINTER, SIZE),
   CALL(newfstatat,      NEEDED,          FD, POINTER, POINTER, AT_EMPTY_PATH),
   CALL(mmap,            NEEDED,          POINTER, SIZE, PROT_READ | PROT_EXEC, FIXED, FD),
   CALL(mmap,            NEEDED,          0, SIZE, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, UINT64_MAX),
   CALL(mprotect,        NEEDED,          POINTER, SIZE, PROT_READ),
   CALL(mprotect,        NEEDED,          POINTER, SIZE, READ_WRITE),
   CALL(munmap,          NEEDED,          POINTER, SIZE),
   CALL(brk,             MAY_FAIL,        POINTER),
   CALL(getrandom,       MAY_FAIL,        POINTER, 8, 1),
   /* The agent. */
   CALL(mmap,            NEEDED,          0, SIZE, READ_WRITE, MAP_SHARED, FD),
   CALL(fcntl,           NEEDED,          FD, F_GET_SEALS),
   CALL(lseek,           NEEDED,          FD, 0, SEEK_END),
   CALL(madvise,         NEEDED,          POINTER, SIZE, MADV_WIPEONFORK),
   CALL(futex,           NEEDED,          POINTER, FUTEX_WAIT, 0, POINTER),
   CALL(futex,           NEEDED,          POINTER, FUTEX_WAKE, 1),
   CALL(getpid,          NEEDED,          0),
   CALL(gettid,          NEEDED,          0),
   CALL(rt_sigprocmask,  NEEDED,          UINT64_MAX, POINTER, 0, 8),
   CALL(prctl,           MAY_FAIL,        PR_GET_NAME, POINTER),
   CALL(tgkill,          MAY_FAIL,        FD, FD, 0),
   CALL(fstat,           MAY_FAIL,        FD, POINTER),
};
/* clang-format on */

/*--- Running a filter ---*/

static uint32_t compute(uint16_t operation, uint32_t a, uint32_t b)
{
   /* clang-format off */
   switch (operation) {
   case BPF_ADD: return a + b;
   case BPF_SUB: return a - b;
   case BPF_MUL: return a * b;
   case BPF_DIV: return b ? a / b : 0;
   case BPF_AND: return a & b;
   case BPF_OR:  return a | b;
   case BPF_XOR: return a ^ b;
   case BPF_LSH: return a << b % 32;
   case BPF_RSH: return a >> b % 32;
   default:      return -a;
   }
   /* clang-format on */
}

static bool holds(uint16_t test, uint32_t a, uint32_t b)
{
   return test == BPF_JEQ ? a == b : test == BPF_JGT ? a > b : test == BPF_JGE ? a >= b : a & b;
}

static uint32_t run(const struct sock_filter* filter, size_t n, const struct seccomp_data* call)
{
   uint32_t a = 0, x = 0, memory[BPF_MEMWORDS] = {0}, words[sizeof *call / 4];
   memcpy(words, call, sizeof words);
   for (size_t at = 0; at < n; at++) {
      const struct sock_filter step = filter[at];
      const uint32_t operand = BPF_SRC(step.code) == BPF_X ? x : step.k;
      const uint16_t mode = BPF_MODE(step.code), operation = BPF_OP(step.code);
      uint32_t* word = &memory[step.k % BPF_MEMWORDS];
      const uint32_t loaded = mode == BPF_ABS   ? words[step.k / 4 % HT_COUNT_OF(words)]
                              : mode == BPF_MEM ? *word
                              : mode == BPF_LEN ? sizeof *call
                                                : step.k;
      /* clang-format off */
      switch (BPF_CLASS(step.code)) {
      case BPF_LD:   a = loaded; break;
      case BPF_LDX:  x = loaded; break;
      case BPF_ST:   *word = a; break;
      case BPF_STX:  *word = x; break;
      case BPF_ALU:  a = compute(operation, a, operand); break;
      case BPF_MISC: a = x = BPF_MISCOP(step.code) == BPF_TAX ? a : x; break;
      case BPF_RET:  return BPF_RVAL(step.code) == BPF_A ? a : step.k;
      default:
         at += operation == BPF_JA ? step.k : holds(operation, a, operand) ? step.jt : step.jf;
      }
      /* clang-format on */
   }
   return SECCOMP_RET_KILL_PROCESS;
}

static bool punishes(uint32_t result, Need need)
{
   const uint32_t action = result & SECCOMP_RET_ACTION_FULL;
   return action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG &&
          (need != MAY_FAIL || action != SECCOMP_RET_ERRNO);
}

/*--- A thread's filters ---*/

static const char unreadable[] =
   "it has a seccomp filter, which might kill it for a system call of the agent's. To read the "
   "filter, heapthr needs CAP_SYS_ADMIN, and no filter of its own: run it as root on the host.";

static const char* judge_held(HtTarget* target, HtHold* hold, bool needs_file)
{
   static struct sock_filter filter[BPF_MAXINSNS];
   char* punished = NULL;
   long n;
   for (long i = 0; (n = ptrace(PTRACE_SECCOMP_GET_FILTER, hold->lwp, i, filter)) > 0; i++) {
      for (const Call* call = calls; call < calls + HT_COUNT_OF(calls); call++) {
         struct seccomp_data data = {call->number, AUDIT_ARCH_X86_64, target->dlopen, {0}};
         memcpy(data.args, call->arguments, sizeof data.args);
         if ((call->need == NEEDED_FOR_FILE && !needs_file) ||
             !punishes(run(filter, (size_t)n, &data), call->need))
            continue;
         if (!punished || !strstr(punished, call->name))
            ht_append(&punished, "%s%s", punished ? ", " : "", call->name);
         /* Even this look would be punished, so the thread's call begins anew instead. */
         if (call->number == SYS_restart_syscall && ht_interrupted_will_restart(&hold->resumes) &&
             (long)hold->resumes.rax == -HT_RESTART_FROM_BLOCK) {
            hold->resumes.rax = (uint64_t)-HT_RESTART_UNLESS_HANDLED;
            ht_hold_set_registers(hold, &hold->resumes);
         }
      }
   }
   if (punished)
      return ht_format("its seccomp filter forbids what the agent needs: %s. Allow that, or run it "
                       "without the filter.",
                       punished);
   return errno == ENOENT || errno == ESRCH ? NULL : unreadable;
}

static bool can_read_filters(void)
{
   enum { SYS_ADMIN = 21 };
   return strtoull(ht_lwp_status(getpid(), "CapEff:"), NULL, 16) >> SYS_ADMIN & 1 &&
          atoi(ht_lwp_status(getpid(), "Seccomp:")) == 0;
}

/* The agent runs in every thread. Those with as many filters are taken to have the same ones. */
const char* ht_seccomp_judge(HtTarget* target, bool needs_file)
{
   enum { STOP_US = 2000000 };
   HtLwps lwps = ht_lwps_of(target->tracee.pid);
   const char* refusal = NULL;
   uint64_t judged = 0;
   for (size_t i = 0; i < lwps.n && !refusal; i++) {
      const int lwp = lwps.at[i], mode = atoi(ht_lwp_status(lwp, "Seccomp:"));
      const uint64_t count =
         mode ? (uint64_t)1 << atoi(ht_lwp_status(lwp, "Seccomp_filters:")) % 64 : 0;
      if (!(count & ~judged))
         continue;
      HtHold hold = {0};
      int error;
      if (mode == SECCOMP_MODE_STRICT) {
         refusal = "it is in seccomp's strict mode, which forbids all that the agent needs.";
      } else if (!can_read_filters()) {
         refusal = unreadable;
      } else if ((error = ht_hold_ask(&hold, &target->tracee, lwp))) {
         refusal = error == ESRCH ? NULL : ht_inspect_denial(lwp, error);
      } else if (ht_hold_wait(&hold, ht_monotonic_us() + STOP_US)) {
         refusal = judge_held(target, &hold, needs_file);
         judged |= count;
      }
      if (!ht_hold_release(&hold))
         refusal = "a thread doesn't stop, so its seccomp filter can't be read. Try again.";
   }
   ht_free(lwps.at);
   return refusal;
}

#endif
