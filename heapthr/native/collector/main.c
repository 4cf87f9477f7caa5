/* heapthr-native: the launcher and the collector of the native recorder.
 *
 * As the launcher, it starts a collector and then becomes the program, with the agent preloaded.
 * The agent (native/agent/) wraps the program's allocator and sends events through shared memory
 * (native/events.h). The collector hands them to the engine, which counts and writes as it does for
 * the Valgrind tool. docs/native.md has the whole picture.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/base/format.h"
#include "native/attach/attach.h"
#include "native/collector/arguments.h"
#include "native/collector/executable.h"
#include "native/collector/spawn.h"
#include "native/collector/supervise.h"
#include "native/shared.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A shell's statuses. */
static __attribute__((noreturn)) void fail_to_run(const char* command, int error)
{
   ht_message("heapthr: %s: %s\n", command,
              error == ENOENT && !strchr(command, '/') ? "command not found" : strerror(error));
   exit(error == ENOENT ? 127 : 126);
}

/* A closed standard descriptor must not become one of ours. The program finds it closed again. */
static void fill_standard_descriptors(void)
{
   int fd;
   while ((fd = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
      continue;
   if (fd >= 0)
      close(fd);
}

static char* agent_beside(const char* launcher)
{
   const char* slash = strrchr(launcher, '/');
   char* agent = ht_format("%.*s/heapthr_agent.so", slash ? (int)(slash - launcher) : 0, launcher);
   if (launcher[0] != '/' || strpbrk(launcher, " :"))
      ht_refuse(NULL, "heapthr-native must be run by its whole path, with no space or colon in "
                      "that. Use heapthr --native.");
   if (access(agent, R_OK) != 0)
      ht_refuse(NULL, ht_format("%s is missing. Reinstall heapthr.", agent));
   return agent;
}

static int create_memfd(void)
{
   const int memfd = ht_shared_create();
   if (memfd < 0)
      ht_refuse(NULL,
                ht_format("can't make %zu MiB of shared memory: %s.%s", sizeof(HtShared) >> 20,
                          strerror(-memfd), memfd == -EFBIG ? " Raise ulimit -f." : ""));
   return memfd;
}

/* The heapthr command has set LD_PRELOAD aside, so that those libraries aren't loaded here. */
static void restore_preloads(void)
{
   static const char aside[] = "HEAPTHR_NATIVE_PRELOAD";
   const char* libraries = getenv(aside);
   if (libraries)
      setenv("LD_PRELOAD", libraries, true);
   unsetenv(aside);
}

static void prepare_environment(const char* agent, int memfd)
{
   const char* others = getenv("LD_PRELOAD");
   setenv("LD_PRELOAD", others ? ht_format("%s:%s", agent, others) : agent, true);
   setenv(HT_MEMFD_VARIABLE, ht_format("%d,%d", memfd, getpid()), true);
   unsetenv(HT_OPTIONS_VARIABLE);
   if (ht_arguments.trace_children)
      putenv(ht_arguments_for_successor((HtWords){0}));
   fcntl(memfd, F_SETFD, 0);
}

static __attribute__((noreturn)) void launch(char** command)
{
   if (!command[0])
      ht_refuse(NULL, "No program was named. Try: heapthr --native PROGRAM [ARGUMENT...]");
   restore_preloads();
   const char* agent = agent_beside(ht_arguments.launcher);
   const char* executable = ht_executable_find(command[0]);
   if (!executable)
      fail_to_run(command[0], errno);
   const char* obstacle = ht_executable_obstacle(executable);
   if (obstacle)
      ht_refuse(NULL, ht_format("%s %s", command[0], obstacle));

   ht_supervise_if_needed();
   ht_native_process.command.at = (const char* const*)command;
   while (command[ht_native_process.command.n])
      ht_native_process.command.n++;
   const int memfd = create_memfd();
   if (!ht_spawn_collector(ht_handles_open(getpid(), getppid()), memfd, executable))
      exit(1);
   prepare_environment(agent, memfd);
   execvp(executable, command);

   const int error = errno;
   HtShared* shared = ht_shared_map(memfd);
   if (shared)
      HT_STORE(shared->state, HT_FINISHED);
   fail_to_run(command[0], error);
}

/* For the agent of a traced program, which is our parent, and waits for us. */
static int collect_for_parent(int memfd, int grandparent)
{
   const HtHandles program = ht_handles_open(getppid(), grandparent);
   ht_arguments_inherit(getenv(HT_OPTIONS_VARIABLE) ?: "");
   ht_native_process.command = ht_process_read_words(&program, "cmdline");
   return !ht_spawn_collector(program, memfd, ht_format("/proc/self/fd/%d/exe", program.folder));
}

int main(int argc, char** argv)
{
   fill_standard_descriptors();
   /* Messages are put together piece by piece, and several collectors may share a terminal. */
   setlinebuf(stderr);
   if (argc == 4 && ht_streq(argv[1], HT_COLLECT_ARGUMENT))
      return collect_for_parent(atoi(argv[2]), atoi(argv[3]));
   ht_arguments.launcher = argv[0];
   char** command = ht_arguments_read(argv + 1);
   if (!ht_arguments.attach_pid)
      launch(command);
   if (command[0])
      ht_refuse(NULL, "--attach records a process that is running. Leave out the program's name.");
   ht_attach(agent_beside(argv[0]));
}
