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

int main(int argc, char** argv)
{
   command = argv + 2;
   SCENARIO(by_exec);
   SCENARIO(by_descriptor);
   SCENARIO(by_fork);
   SCENARIO(by_slow_fork);
   SCENARIO(by_vfork);
   SCENARIO(by_spawn);
   return puts("ran") < 0;
}
