/* The launcher as the program's parent.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/supervise.h"

#include "engine/base/format.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static bool adopts_orphans(void)
{
   int is_subreaper = 0;
   prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
   return is_subreaper || getpid() == 1;
}

/* Returns the program's status. A terminal sends its signals to the program too. */
static int forward_signals(pid_t program, const sigset_t* all)
{
   for (;;) {
      siginfo_t signal;
      int status;
      if (sigwaitinfo(all, &signal) > 0 && signal.si_signo != SIGCHLD &&
          signal.si_code != SI_KERNEL)
         kill(program, signal.si_signo);
      for (pid_t child; (child = waitpid(-1, &status, WNOHANG)) > 0;)
         if (child == program)
            return status;
   }
}

/* Whether a child of ours is a collector. Without /proc, any may be. */
static bool has_collector(void)
{
   FILE* children = fopen("/proc/thread-self/children", "re");
   bool found = !children;
   for (int pid; !found && fscanf(children, "%d", &pid) == 1;) {
      char path[32], name[32] = "";
      ht_format_into(path, sizeof path, "/proc/%d/comm", pid);
      FILE* comm = fopen(path, "re");
      found = comm && fgets(name, sizeof name, comm) && ht_streq(name, "heapthr-native\n");
      if (comm)
         fclose(comm);
   }
   if (children)
      fclose(children);
   return found;
}

/* With pid 1 gone, the kernel would kill the rest of the namespace, so the program's children get
 * no longer than a write may take. Their collectors have made checkpoints. */
static void wait_for_collectors(void)
{
   enum { STEP_US = 5000, LONGEST_US = 10000000 };
   for (int waited_us = 0; waited_us < LONGEST_US; waited_us += STEP_US) {
      pid_t child;
      while ((child = waitpid(-1, NULL, WNOHANG)) > 0)
         continue;
      if (child < 0 || !has_collector())
         return;
      usleep(STEP_US);
   }
}

/* The kernel spares pid 1 its own signals, so that ends as a shell would report it. */
static __attribute__((noreturn)) void end_like(int status)
{
   if (WIFSIGNALED(status)) {
      sigset_t only;
      sigemptyset(&only);
      sigaddset(&only, WTERMSIG(status));
      prctl(PR_SET_DUMPABLE, 0);
      signal(WTERMSIG(status), SIG_DFL);
      sigprocmask(SIG_UNBLOCK, &only, NULL);
      raise(WTERMSIG(status));
   }
   _exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

void ht_supervise_if_needed(void)
{
   if (!adopts_orphans())
      return;
   sigset_t all, before;
   struct sigaction on_child;
   sigfillset(&all);
   sigprocmask(SIG_SETMASK, &all, &before);
   sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);
   const pid_t program = fork();
   if (program < 0)
      ht_refuse(NULL, ht_format("can't start the program: %s.", strerror(errno)));
   if (program == 0) {
      sigaction(SIGCHLD, &on_child, NULL);
      sigprocmask(SIG_SETMASK, &before, NULL);
      return;
   }
   close(STDIN_FILENO);
   close(STDOUT_FILENO);
   const int status = forward_signals(program, &all);
   wait_for_collectors();
   end_like(status);
}
