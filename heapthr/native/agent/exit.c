/* exit, and its abrupt kin.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/exit.h"

#include "native/agent/send.h"
#include "native/agent/stacks.h"
#include "native/agent/threads.h"
#include "native/agent/wrappers.h"

#include <stdlib.h>

/* libc and libstdc++ have these for memory checkers. */
extern void free_libc(void) __asm__("__libc_freeres");
extern void free_libstdcxx(void) __asm__("_ZN9__gnu_cxx9__freeresEv") __attribute__((weak));

void ht_exit_now(void)
{
   HtShared* shared = ht_session_of_process();
   if (!shared)
      return;
   ht_stacks_finish();
   ht_send_call(HT_CALL_EXIT, NULL, 0, NULL, 0);
   ht_session_end(shared);
}

/* Or the libraries' own buffers would look like leaks. Another thread might still use them. */
static void at_exit(int status, void* unused)
{
   if (ht_session_of_process() && ht_thread_is_alone()) {
      if (free_libstdcxx)
         free_libstdcxx();
      free_libc();
   }
   ht_exit_now();
}

/* A handler of atexit would run with the agent's destructors, before those of other libraries. */
void ht_exit_watch(void)
{
   on_exit(at_exit, NULL);
   (void)at_quick_exit(ht_exit_now);
}

HT_WRAPPER(void, _exit, (int status))
{
   ht_exit_now();
   HT_REAL(_exit)(status);
}

HT_WRAPPER(void, _Exit, (int status))
{
   ht_exit_now();
   HT_REAL(_Exit)(status);
}
