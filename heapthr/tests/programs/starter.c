/* Starts the program that its second argument names, in the way that the first picks. With no such
 * arguments, it says that it ran.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

static char** command;

static void await_success(void)
{
   int status;
   CHECK(wait(&status) > 0 && status == 0);
}

static void by_exec(void)
{
   CHECK(execvp(command[0], command) == 0);
}

static void by_descriptor(void)
{
   CHECK(fexecve(open(command[0], O_RDONLY), command, environ) == 0);
}

static void by_fork(void)
{
   if (fork() == 0)
      by_exec();
   await_success();
}

static void by_slow_fork(void)
{
   if (fork() == 0) {
      usleep(50000);
      by_exec();
   }
   await_success();
}

static void by_vfork(void)
{
   if (vfork() == 0)
      _exit(execv(command[0], command));
   await_success();
}

static void by_spawn(void)
{
   CHECK(posix_spawnp(NULL, command[0], NULL, NULL, command, environ) == 0);
   await_success();
}

#ifdef FILTER
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static void under_filter(void)
{
   struct sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                 BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_memfd_create, 0, 1),
                                 BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
                                 BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
   CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
   CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, steps}) == 0);
   by_exec();
}
#endif

int main(int argc, char** argv)
{
   command = argv + 2;
   SCENARIO(by_exec);
   SCENARIO(by_descriptor);
   SCENARIO(by_fork);
   SCENARIO(by_slow_fork);
   SCENARIO(by_vfork);
   SCENARIO(by_spawn);
#ifdef FILTER
   SCENARIO(under_filter);
#endif
   return puts("ran") < 0;
}
