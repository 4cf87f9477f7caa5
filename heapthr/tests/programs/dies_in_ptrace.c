/* Preloaded into heapthr: kills it just before its call of ptrace with the number $LAST_CALL. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

long ptrace(int request, pid_t lwp, void* address, void* data)
{
   static int n_calls;
   if (++n_calls == atoi(getenv("LAST_CALL")))
      raise(SIGKILL);
   return syscall(SYS_ptrace, request, lwp, address, data);
}
