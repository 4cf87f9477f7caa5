/* The collector leaves the program's session, so that no signal to its process group reaches it. It
 * keeps none of the program's descriptors but standard error, so that no pipe stays open for it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/spawn.h"

#include "engine/base/format.h"
#include "engine/model/containers.h"
#include "native/collector/collect.h"
#include "native/collector/executable.h"
#include "native/collector/filter_probe.h"
#include "native/collector/unserved.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

typedef HT_VECTOR(int) Descriptors;

/* The launcher's own are closed on exec, which none can be that came through one. */
static Descriptors inherited_descriptors(void)
{
   enum { GUESSED_LIMIT = 1024 };
   Descriptors all = {0}, inherited = {0};
   DIR* folder = opendir("/proc/self/fd");
   for (const struct dirent* entry; folder && (entry = readdir(folder));)
      *ht_push(all) = atoi(entry->d_name);
   for (int fd = 0; !folder && fd < GUESSED_LIMIT; fd++)
      *ht_push(all) = fd;
   if (folder)
      closedir(folder);
   for (size_t i = 0; i < all.n; i++)
      if (all.at[i] != STDERR_FILENO && fcntl(all.at[i], F_GETFD) == 0)
         *ht_push(inherited) = all.at[i];
   ht_free(all.at);
   return inherited;
}

static void let_go_of(Descriptors inherited)
{
   const int null = open("/dev/null", O_RDWR | O_CLOEXEC);
   for (size_t i = 0; i < inherited.n; i++)
      if (inherited.at[i] > STDERR_FILENO || dup2(null, inherited.at[i]) < 0)
         close(inherited.at[i]);
   close(null);
   ht_free(inherited.at);
}

/* A service manager sends SIGTERM to every process of a unit, and the last write must follow it. */
static void detach(void)
{
   static const int ignored[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE,
                                 SIGXFSZ, SIGUSR1, SIGUSR2, SIGCHLD};
   struct rlimit files;
   setsid();
   for (size_t i = 0; i < HT_COUNT_OF(ignored); i++)
      signal(ignored[i], SIG_IGN);
   if (getrlimit(RLIMIT_NOFILE, &files) == 0)
      setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

/* Under this policy the collector keeps its share of the processors, but preempts no thread of the
 * program as it wakes. A policy that the user has chosen stays. */
static void stop_preempting(void)
{
   if (sched_getscheduler(0) == SCHED_OTHER)
      sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
}

/* The engine starts while the descriptors are still open, since the output may be /dev/stdout. */
static __attribute__((noreturn)) void collect(HtHandles program, int memfd, const char* executable,
                                              int ready)
{
   detach();
   if (!ht_filter_punishes(stop_preempting))
      stop_preempting();
   HtShared* shared = ht_collect_map(&program, memfd);
   if (!shared)
      ht_refuse(NULL, "The agent and the collector are of different versions. Reinstall heapthr.");
   close(memfd);
   const Descriptors inherited = inherited_descriptors();
   ht_process_start(program);
   ht_collect_start_engine();
   let_go_of(inherited);
   ht_collect_open(shared);
   if (write(ready, "", 1) != 1)
      _exit(1);
   close(ready);
   ht_executable_note_allocator(executable);
   ht_unserved_note_requests(executable);
   ht_collect_run();
}

/* The process in between is made without a signal at its end, which the program would inherit. */
bool ht_spawn_collector(HtHandles program, int memfd, const char* executable)
{
   int ready[2];
   char byte;
   const long between = pipe2(ready, O_CLOEXEC) == 0 ? ht_call(SYS_clone, 0) : -errno;
   if (between == 0) {
      close(ready[0]);
      const pid_t collector = fork();
      if (collector == 0)
         collect(program, memfd, executable, ready[1]);
      if (collector < 0)
         ht_refuse(NULL, ht_format("can't start the collector: %s.", ht_error_text(errno)));
      _exit(0);
   }
   if (between < 0)
      ht_refuse(NULL, ht_format("can't start the collector: %s.", ht_error_text((int)-between)));
   close(ready[1]);
   waitpid((pid_t)between, NULL, __WALL);
   const bool is_ready = read(ready[0], &byte, 1) == 1;
   close(ready[0]);
   return is_ready;
}
