/* The system calls that an attach adds, and reading a thread's filters with ptrace.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/attach/seccomp.h"
#include "engine/base/format.h"
#include "engine/base/seccomp.h"
#include "native/attach/hold.h"
#include "native/attach/interrupted.h"
#include "native/collector/proc.h"
#include "native/shared.h"
#include <errno.h>
#include <fcntl.h>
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
   uintptr_t arguments[6];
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
   /* The routine. */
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

static bool forbids(const HtFilter* filter, const Call* call)
{
   const HtFilterAction action = ht_seccomp_action(filter, call->number, call->arguments);
   return action == HT_FILTER_PUNISHES || (action == HT_FILTER_FAILS && call->need != MAY_FAIL);
}

/*--- A thread's filters ---*/

static const char unreadable[] =
   "it has a seccomp filter, which might kill it for a system call of the agent's. To read the "
   "filter, heapthr needs CAP_SYS_ADMIN, and no filter of its own: run it as root on the host.";

static const char* judge_held(HtHold* hold, bool needs_file)
{
   static HtFilterStep steps[BPF_MAXINSNS];
   char* punished = NULL;
   long n;
   for (long i = 0; (n = ptrace(PTRACE_SECCOMP_GET_FILTER, hold->lwp, i, steps)) > 0; i++) {
      for (const Call* call = calls; call < calls + HT_COUNT_OF(calls); call++) {
         if ((call->need == NEEDED_FOR_FILE && !needs_file) ||
             !forbids(&(HtFilter){(uint16_t)n, steps}, call))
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
         refusal = judge_held(&hold, needs_file);
         judged |= count;
      }
      if (!ht_hold_release(&hold))
         refusal = "a thread doesn't stop, so its seccomp filter can't be read. Try again.";
   }
   ht_free(lwps.at);
   return refusal;
}

#endif
