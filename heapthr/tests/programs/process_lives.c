/* The ways in which a process can fork, exec and end. Each scenario starts with 1000 bytes kept.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

ALLOCATOR(keep)

static char* self;

static void await(pid_t child)
{
   int status;
   CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void* fork_and_keep(void* unused)
{
   pid_t child = fork();
   if (child == 0) {
      keep(20);
      exit(0);
   }
   await(child);
   keep(300);
   printf("%d %d\n", getpid(), child);
   return unused;
}

static void fork_from_thread(void)
{
   in_thread(fork_and_keep, NULL);
}

/* The daemon holds the pipe until it has ended, its write of the profile included. */
static void double_fork(void)
{
   int lifeline[2];
   char byte;
   CHECK(pipe(lifeline) == 0);
   if (fork() == 0) {
      setsid();
      keep(20);
      if (fork() != 0)
         _exit(0);
      CHECK(chdir("/") == 0);
      for (int fd = 0; fd < 1024; fd++)
         if (fd != lifeline[1])
            close(fd);
      keep(300);
      exit(0);
   }
   close(lifeline[1]);
   CHECK(read(lifeline[0], &byte, 1) == 0);
}

static void failed_exec(void)
{
   /* It may be executed, but is no program. */
   execl("/", "/", NULL);
   execl("/no/such/program", "none", NULL);
   CHECK(errno == ENOENT);
   keep(20);
}

static void only_keep(void)
{
   keep(300);
}

static void exec_once(void)
{
   keep(20);
   execl(self, self, "only_keep", NULL);
   CHECK(0);
}

static void exec_twice(void)
{
   execl(self, self, "exec_once", NULL);
   CHECK(0);
}

static void exec_by_descriptor(void)
{
   fexecve(open(self, O_RDONLY), (char*[]){self, "only_keep", NULL}, environ);
   CHECK(0);
}

static void spawn_children(void)
{
   pid_t child;
   CHECK(system("exit 0") == 0);
   CHECK(posix_spawnp(&child, "true", NULL, NULL, (char*[]){"true", NULL}, environ) == 0);
   await(child);
   if ((child = fork()) == 0)
      execlp("true", "true", NULL);
   await(child);
}

static void child_drops_buffered_output(void)
{
   printf("once\n");
   pid_t child = fork();
   if (child == 0)
      _exit(0);
   await(child);
}

static void immediate_exit(void)
{
   _exit(3);
}

static void* write_to_null(void* null)
{
   *(volatile int*)null = 1;
   return NULL;
}

static void crash(void)
{
   in_thread(write_to_null, NULL);
}

static void terminated(void)
{
   kill(getpid(), SIGTERM);
   for (;;)
      pause();
}

int main(int argc, char** argv)
{
   self = argv[0];
   keep(1000);
   SCENARIO(fork_from_thread);
   SCENARIO(double_fork);
   SCENARIO(failed_exec);
   SCENARIO(only_keep);
   SCENARIO(exec_once);
   SCENARIO(exec_twice);
   SCENARIO(exec_by_descriptor);
   SCENARIO(spawn_children);
   SCENARIO(child_drops_buffered_output);
   SCENARIO(immediate_exit);
   SCENARIO(abort);
   SCENARIO(crash);
   SCENARIO(terminated);
   return 2;
}
