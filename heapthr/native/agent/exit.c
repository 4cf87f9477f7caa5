/* exit, and its abrupt kin.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/exit.h"

#include "native/agent/search.h"
#include "native/agent/send.h"
#include "native/agent/stacks.h"
#include "native/agent/threads.h"
#include "native/agent/wrappers.h"

#include <stdlib.h>
#include <unistd.h>

/* libc and libstdc++ have these for memory checkers. */
extern void free_libc(void) __asm__("__libc_freeres");
extern void free_libstdcxx(void) __asm__("_ZN9__gnu_cxx9__freeresEv") __attribute__((weak));

static int finishing_pid;

/* With --error-exitcode, a run whose leaks nobody judged must not pass. */
static int status_without_verdict(void)
{
   static const char message[] = "heapthr: the recording ended before the program did, so no leak "
                                 "search was made, and the run fails (--error-exitcode).\n";
   ht_system(SYS_write, STDERR_FILENO, message, sizeof message - 1);
   return ht_settings.failure_status;
}

static int finish(bool in_handler)
{
   HtShared* shared = ht_session_of_process();
   /* Only the first call in a process needs one, and a child of vfork is not the process. */
   const bool needs_verdict =
      ht_settings.failure_status && ht_gate.pid == ht_system(SYS_getpid) &&
      __atomic_exchange_n(&finishing_pid, ht_gate.pid, __ATOMIC_SEQ_CST) != ht_gate.pid;
   if (!shared)
      return needs_verdict ? status_without_verdict() : 0;
   ht_stacks_finish();
   if (ht_settings.clears_blocks)
      ht_search_enter(in_handler);
   uint8_t status = 0;
   const bool is_judged = ht_send_call(HT_CALL_EXIT, NULL, 0, &status, sizeof status) > 0;
   ht_session_end(shared);
   return is_judged || !needs_verdict ? status : status_without_verdict();
}

int ht_exit_now(void)
{
   return finish(false);
}

/* Frees the buffers of libc and libstdc++, which would look like leaks, unless another thread might
 * still use them. */
static void at_exit(int status, void* unused)
{
   if (ht_session_of_process() && ht_thread_is_alone()) {
      if (free_libstdcxx)
         free_libstdcxx();
      free_libc();
   }
   /* In glibc, a second exit goes on with the handlers that are left, and flushes the streams. */
   const int forced = finish(true);
   if (forced)
      exit(forced);
}

static void at_quick_end(void)
{
   const int forced = finish(true);
   if (forced)
      quick_exit(forced);
}

/* A handler of atexit would run with the agent's destructors, before those of other libraries. */
void ht_exit_watch(void)
{
   on_exit(at_exit, NULL);
   (void)at_quick_exit(at_quick_end);
}

HT_WRAPPER(void, _exit, (int status))
{
   const int forced = ht_exit_now();
   HT_REAL(_exit)(forced ? forced : status);
}

HT_WRAPPER(void, _Exit, (int status))
{
   const int forced = ht_exit_now();
   HT_REAL(_Exit)(forced ? forced : status);
}
