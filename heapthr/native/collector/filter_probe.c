/* The child sends no signal at its end, and leaves no core file.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/filter_probe.h"

#include "engine/host/port.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

bool ht_filter_punishes(void (*attempt)(void))
{
   if (prctl(PR_GET_SECCOMP) <= 0)
      return false;
   const long child = ht_call(SYS_clone, 0);
   if (child == 0) {
      prctl(PR_SET_DUMPABLE, 0);
      attempt();
      _exit(0);
   }
   int status;
   return child > 0 && waitpid((pid_t)child, &status, __WALL) == child && WIFSIGNALED(status);
}
