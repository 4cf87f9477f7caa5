/* Forks and ends that only the native recorder finds hard. Each starts with 1000 bytes kept.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

ALLOCATOR(keep)
ALLOCATOR(take)

static char** arguments;

static void killed(void)
{
   for (int i = 0; i < 100000; i++)
      keep(10);
   raise(SIGKILL);
}

static void raw_exit(void)
{
   syscall(SYS_exit_group, 5);
}

static void raw_exec(void)
{
   syscall(SYS_execve, "/bin/cat", (char*[]){"cat", NULL}, environ);
}

static void keep_in_both(long child)
{
   keep(child == 0 ? 20 : 300);
   if (child == 0)
      _exit(0);
   CHECK(waitpid((pid_t)child, NULL, 0) == child);
}

static void bare_fork(void)
{
   keep_in_both(_Fork());
}

/* The parent stands still, since only then is the child's inheritance certain. */
static void raw_clone(void)
{
   const long child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
   if (child == 0)
      keep_in_both(0);
   wait(NULL);
   keep(300);
}

static void fork_as_another_user(void)
{
   CHECK(chroot(".") == 0 && setgid(65534) == 0 && setuid(65534) == 0);
   keep_in_both(fork());
}

static void vfork_and_exit(void)
{
   if (vfork() == 0)
      _exit(0);
   keep(300);
}

static void become_daemon(void)
{
   CHECK(daemon(1, 1) == 0);
   keep(20);
}

static void tell_of_self(void)
{
   sigset_t pending;
   sigpending(&pending);
   CHECK(wait(NULL) == -1 && errno == ECHILD && !sigismember(&pending, SIGCHLD));
   printf("%d %d\n", getpid(), getppid());
   exit(7);
}

static void run_as_subreaper(void)
{
   prctl(PR_SET_CHILD_SUBREAPER, 1);
   execv(arguments[2], arguments + 2);
}

/* It sends several rings' worth of events after its input has come. */
static void wait_then_churn(void)
{
   puts("ready");
   fflush(stdout);
   getchar();
   for (int i = 0; i < 1000000; i++)
      free(take(100));
   puts("done");
}

static void untouched_blocks(void)
{
   for (int i = 0; i < 200; i++)
      take((size_t)1 << 30);
}

int main(int argc, char** argv)
{
   arguments = argv;
   keep(1000);
   SCENARIO(killed);
   SCENARIO(raw_exit);
   SCENARIO(raw_exec);
   SCENARIO(bare_fork);
   SCENARIO(raw_clone);
   SCENARIO(fork_as_another_user);
   SCENARIO(vfork_and_exit);
   SCENARIO(become_daemon);
   SCENARIO(tell_of_self);
   SCENARIO(run_as_subreaper);
   SCENARIO(wait_then_churn);
   SCENARIO(untouched_blocks);
   return 2;
}
