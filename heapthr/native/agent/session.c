/* Beginning and ending sessions.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/session.h"

#include "native/agent/fork.h"
#include "native/agent/pages.h"
#include "native/agent/patches.h"
#include "native/agent/samples.h"
#include "native/agent/send.h"
#include "native/agent/stacks.h"
#include "native/agent/start.h"
#include "native/agent/threads.h"
#include "native/agent/wrappers.h"

#include <errno.h>
#include <sys/mman.h>

HtGate ht_gate;
HtSettings ht_settings;
__thread HtAgentThread ht_self = {.session = 1};

/* Unlike the gate, a child inherits these. */
static uint32_t latest_session = 1;
static HtShared* mapped;
static bool has_begun; /* a first session */

static bool arm_gate(void)
{
   if (!has_begun)
      has_begun = ht_system(SYS_madvise, &ht_gate, sizeof ht_gate, MADV_WIPEONFORK) == 0;
   return has_begun;
}

static bool is_plain(const HtSettings* settings)
{
   return !settings->sample_szB && !settings->check_unwind && !settings->stacks_of_frees &&
          !settings->clears_blocks;
}

bool ht_session_begin(HtShared* shared, bool is_forked)
{
   if (!arm_gate())
      return false;
   if (shared && !is_forked) {
      ht_settings = shared->settings;
      ht_self.muted++;
      ht_stacks_start(ht_settings.num_callers, ht_settings.check_unwind);
      ht_self.muted--;
   }
   const bool samples = shared && ht_settings.sample_szB;
   const uint8_t* filter = samples ? ht_samples_start(is_forked) : NULL;
   if (samples && !filter)
      return false;
   mapped = shared;
   ht_self.sampler = (HtSampler){0};
   const uint32_t session = __atomic_add_fetch(&latest_session, 1, __ATOMIC_SEQ_CST);
   if (is_forked && shared)
      ht_self.session = session;
   ht_gate.pid = (int)ht_system(SYS_getpid);
   HT_STORE(ht_gate.sample_filter, filter);
   HT_STORE(ht_gate.plain_session, shared && is_plain(&ht_settings) ? session : 0);
   HT_STORE(ht_gate.shared, shared);
   HT_STORE(ht_gate.session, session);
   if (shared)
      HT_STORE(shared->started, 1);
   return true;
}

/* The addresses stay mapped, since a thread may be in the middle of an event. */
void ht_session_drop(HtShared* shared)
{
   mapped = NULL;
   ht_system(SYS_mmap, shared, sizeof *shared, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
}

void ht_session_end(HtShared* shared)
{
   HtShared* expected = shared;
   if (!shared || !__atomic_compare_exchange_n(&ht_gate.shared, &expected, NULL, false,
                                               __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
      return;
   HT_STORE(ht_gate.sample_filter, NULL);
   /* A new number sends every thread to ht_session_enter, which removes the patches. */
   if (ht_settings.attached)
      HT_STORE(ht_gate.session, __atomic_add_fetch(&latest_session, 1, __ATOMIC_SEQ_CST));
   /* Last, since the next attach may begin its session while this thread is in the system call. */
   ht_session_drop(shared);
}

HtShared* ht_session_inherited(void)
{
   return mapped;
}

int ht_session_start(int memfd)
{
   HtShared* current = HT_LOAD(ht_gate.shared);
   if (current && !ht_shared_is_abandoned(current))
      return EBUSY;
   ht_session_end(current);
   HtShared* shared = ht_shared_map(memfd);
   if (!shared)
      return EPROTO;
   if (ht_session_begin(shared, false))
      return 0;
   ht_agent_unmap(shared, sizeof *shared);
   return ENOSYS;
}

/* The thread is new to the session, or the process has none yet. */
HtShared* ht_session_enter(void)
{
   if (ht_self.muted)
      return NULL;
   const int saved_errno = errno;
   ht_self.muted++;
   if (HT_LOAD(ht_gate.session) == 0) {
      ht_wrappers_resolve();
      if (!has_begun)
         ht_start_from_environment();
      else
         ht_fork_join();
   }
   const uint32_t session = HT_LOAD(ht_gate.session);
   HtShared* shared = session ? HT_LOAD(ht_gate.shared) : NULL;
   if (session && ht_self.session != session && (shared || ht_patches_remove())) {
      ht_self.session = session;
      ht_self.sampler = (HtSampler){0};
      ht_self.has_context = false;
      ht_self.context = 0;
      if (shared)
         ht_thread_introduce();
   }
   ht_self.muted--;
   errno = saved_errno;
   return shared;
}

HtShared* ht_session_of_process(void)
{
   if (!has_begun)
      return ht_session();
   return ht_gate.shared && ht_gate.pid == ht_system(SYS_getpid) ? ht_session() : NULL;
}
