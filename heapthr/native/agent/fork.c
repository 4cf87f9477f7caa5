/* Both sides of a fork.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/fork.h"

#include "native/agent/exit.h"
#include "native/agent/pages.h"
#include "native/agent/send.h"
#include "native/agent/stacks.h"
#include "native/agent/threads.h"
#include "native/agent/wrappers.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

static bool is_child;

/*--- The child ---*/

static bool send_join(const HtShared* parent, int memfd)
{
   HtJoin join = {.secret = parent->join_secret,
                  .fork = ht_self.fork,
                  .slot = ht_self.slot,
                  .lwp = (uint32_t)ht_system(SYS_gettid),
                  .parent_head = HT_LOAD(parent->head)};
   struct sockaddr_un address;
   struct msghdr message = {.msg_name = &address,
                            .msg_namelen = ht_abstract_address(&address, parent->join_socket),
                            .msg_iov = &(struct iovec){&join, sizeof join},
                            .msg_iovlen = 1};
   HtRights rights;
   ht_pass_descriptor(&message, &rights, memfd);
   const long fd = ht_system(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
   if (fd < 0)
      return false;
   /* The socket's queue is short, and a collector that is writing doesn't empty it. */
   const struct timeval patience = {HT_PATIENCE_US / 1000000, 0};
   ht_system(SYS_setsockopt, fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
   long result;
   uint32_t pulse;
   do {
      pulse = HT_LOAD(parent->pulse);
      result = ht_system(SYS_sendmsg, fd, &message, MSG_NOSIGNAL);
   } while (result == -EINTR || (result == -EAGAIN && HT_LOAD(parent->pulse) != pulse));
   ht_system(SYS_close, fd);
   return result == sizeof join;
}

static void inherit(HtShared* shared, const HtShared* parent)
{
   shared->settings = parent->settings;
   shared->limit = shared->room = HT_RING_CELLS;
   shared->attention = ht_first_attention(&ht_settings);
   if (ht_settings.trace_children)
      memcpy(shared->child_options, parent->child_options,
             strnlen(parent->child_options, HT_MOST_OPTIONS_szB - 1));
}

static HtShared* own_shared(HtShared* parent)
{
   if (ht_shared_is_abandoned(parent) || !HT_LOAD(parent->join_secret))
      return NULL;
   const int memfd = ht_shared_create();
   HtShared* shared = memfd < 0 ? NULL : ht_shared_map(memfd);
   if (shared) {
      inherit(shared, parent);
      if (!send_join(parent, memfd)) {
         ht_agent_unmap(shared, sizeof *shared);
         shared = NULL;
      }
   }
   if (memfd >= 0)
      ht_system(SYS_close, memfd);
   if (!shared) {
      __atomic_fetch_add(&parent->lost_children, 1, __ATOMIC_RELAXED);
      HT_STORE(parent->failed_fork, ht_self.fork);
   }
   return shared;
}

void ht_fork_join(void)
{
   HtShared* parent = ht_session_inherited();
   const bool is_known = parent && ht_self.slot;
   ht_self.muted++;
   is_child = true;
   ht_threads_after_fork();
   ht_stacks_after_fork();
   HtShared* shared = is_known ? own_shared(parent) : NULL;
   if (parent)
      ht_session_drop(parent);
   ht_session_begin(shared, true);
   ht_self.fork = 0;
   ht_self.in_daemon = false;
   ht_self.muted--;
}

/* A shell or an interpreter allocates a little between fork and exec. The engine has the same rule,
 * but asking it would mean waiting for a collector that this child doesn't need. */
bool ht_fork_is_bare(HtShared* shared)
{
   enum { MOST_BARE_szB = 64 << 10, MOST_CELLS = HT_RING_CELLS / 4 };
   const uint64_t head = HT_LOAD(shared->head);
   if (!is_child || head > MOST_CELLS)
      return false;
   /* Under --sample, that little may well include one sample, but hardly four. */
   const uint32_t least_szB = HT_MIN(ht_settings.sample_szB, MOST_BARE_szB / 4);
   uint64_t szB = 0;
   for (uint64_t stamp = 0; stamp < head; stamp++) {
      const HtCell cell = shared->ring[stamp];
      const HtEventKind kind = ht_cell_kind(cell);
      if (kind == HT_EVENT_CALL || kind == HT_EVENT_FORK ||
          (kind == HT_EVENT_MAPPING && ht_cell_value(cell) != HT_UNMAP))
         return false;
      if (kind == HT_EVENT_ALLOCATE || kind == HT_EVENT_RESIZED)
         szB += cell.last & HT_HAS_PAYLOAD ? MOST_BARE_szB : HT_MAX(ht_cell_size(cell), least_szB);
   }
   return szB < MOST_BARE_szB;
}

/*--- Around the call ---*/

/* A child's children join at a socket that its collector opens, so that must have started. */
static void before_fork(void)
{
   static uint32_t n_forks;
   HtShared* shared = ht_session();
   if (shared && is_child && !HT_LOAD(shared->join_secret))
      ht_send_wait();
   if (!shared || !HT_LOAD(shared->join_secret))
      return;
   ht_self.fork = __atomic_add_fetch(&n_forks, 1, __ATOMIC_RELAXED);
   ht_send_time();
   ht_send(HT_EVENT_FORK, ht_self.fork, 0, NULL, 0);
   ht_ring_doorbell(shared);
}

/* Inside daemon, the parent goes on to an _exit that no wrapper sees. */
static void in_parent(void)
{
   if (ht_self.in_daemon)
      ht_exit_now();
}

/* The kernel samples a child only once its collector has asked for that. */
static void in_child(void)
{
   if (HT_LOAD(ht_gate.session) != 0)
      return;
   ht_fork_join();
   if (ht_settings.kernel)
      ht_send_wait();
}

static void after_fork(int result)
{
   HtShared* shared = result < 0 ? ht_session() : NULL;
   if (shared)
      HT_STORE(shared->failed_fork, ht_self.fork);
   ht_self.fork = 0;
}

void ht_fork_watch(void)
{
   pthread_atfork(before_fork, in_parent, in_child);
}

HT_WRAPPER(int, fork, (void))
{
   const int result = HT_REAL(fork)();
   if (result == 0 && ht_settings.attached)
      in_child(); /* an attach registers no handlers, since it couldn't remove them */
   after_fork(result);
   return result;
}

HT_WRAPPER(int, _Fork, (void))
{
   before_fork();
   const int result = real__Fork();
   if (result == 0)
      in_child();
   after_fork(result);
   return result;
}

HT_WRAPPER(int, daemon, (int keeps_folder, int keeps_streams))
{
   ht_self.in_daemon = true;
   const int result = HT_REAL(daemon)(keeps_folder, keeps_streams);
   ht_self.in_daemon = false;
   return result;
}
