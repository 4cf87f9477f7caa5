/* The launcher hands the first program a memfd, with a collector already behind it. A traced
 * program finds only options, and runs the launcher to get a collector.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/start.h"

#include "native/agent/environment.h"
#include "native/agent/exit.h"
#include "native/agent/fork.h"
#include "native/agent/rebind.h"
#include "native/agent/search.h"
#include "native/agent/session.h"
#include "native/agent/usable_size.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static bool was_launched;

static void run_launcher(const char* options, int memfd, int parent)
{
   static char path[PATH_MAX];
   char number[16], parent_number[16];
   snprintf(path, sizeof path, "%.*s", (int)(strchrnul(options, HT_OPTION_END) - options), options);
   snprintf(number, sizeof number, "%d", memfd);
   snprintf(parent_number, sizeof parent_number, "%d", parent);
   ht_environment_unset_preload();
   ht_system(SYS_fcntl, memfd, F_SETFD, 0);
   ht_system(SYS_execve, path,
             ((const char*[]){path, HT_COLLECT_ARGUMENT, number, parent_number, NULL}), environ);
   dprintf(STDERR_FILENO, "heapthr: can't run %s, so %s is not recorded.\n", path,
           program_invocation_name);
   ht_system(SYS_exit_group, 1);
}

/* Returns a memfd with a collector behind it, or -1. The launcher leaves at once. An exec makes it
 * signal its end, which a program that has blocked SIGCHLD would find pending. */
static int start_collector(const char* options)
{
   const uint64_t child_signal = (uint64_t)1 << (SIGCHLD - 1);
   uint64_t pending = 0;
   ht_system(SYS_rt_sigpending, &pending, sizeof pending);
   const int memfd = ht_shared_create(), parent = getppid();
   const long launcher = memfd < 0 ? -1 : ht_system(SYS_clone, 0, 0, 0, 0, 0);
   if (launcher == 0)
      run_launcher(options, memfd, parent);
   while (launcher > 0 && ht_system(SYS_wait4, launcher, NULL, __WALL, NULL) == -EINTR)
      continue;
   if (!(pending & child_signal))
      ht_system(SYS_rt_sigtimedwait, &child_signal, NULL, &(struct timespec){0}, sizeof pending);
   return memfd;
}

void ht_start_from_environment(void)
{
   static bool has_tried;
   /* The loader may allocate before libc has set the environment. */
   if (!environ || __atomic_exchange_n(&has_tried, true, __ATOMIC_SEQ_CST))
      return;
   const char* given = ht_environment_value(environ, HT_MEMFD_VARIABLE);
   const char* options = ht_environment_value(environ, HT_OPTIONS_VARIABLE);
   was_launched = given || options;
   /* A static program leaves the variable, and the memfd, to its children. */
   char* pid = NULL;
   const int inherited = given ? (int)strtol(given, &pid, 10) : -1;
   const bool is_ours = given && *pid && atoi(pid + 1) == getpid();
   const int memfd = is_ours ? inherited : options ? start_collector(options) : -1;
   HtShared* shared = memfd < 0 ? NULL : ht_shared_map(memfd);
   if (shared || (memfd >= 0 && !is_ours))
      ht_system(SYS_close, memfd);
   if (shared)
      ht_rebind_own_entries(shared->settings.sample_szB != 0);
   if (was_launched)
      ht_session_begin(shared && HT_LOAD(shared->collector) ? shared : NULL, false);
}

static __attribute__((constructor)) void at_load(void)
{
   const HtShared* shared = ht_session();
   if (!was_launched)
      return;
   ht_self.muted++;
   ht_environment_settle(shared && ht_settings.trace_children ? shared->child_options : NULL);
   ht_fork_watch();
   ht_exit_watch();
   ht_search_prepare();
   if (ht_settings.clears_blocks || ht_settings.kernel)
      ht_usable_size_prepare();
   ht_self.muted--;
}
