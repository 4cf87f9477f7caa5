/* Most children only go on to an exec. So the collector first waits a moment, and forks only for a
 * child that is still there.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/children.h"

#include "engine/base/format.h"
#include "engine/model/containers.h"
#include "engine/model/notes.h"
#include "engine/track/family.h"
#include "native/collector/arguments.h"
#include "native/collector/collect.h"
#include "native/collector/dispatch.h"
#include "native/collector/process.h"
#include "native/collector/unrecorded.h"
#include "native/collector/watcher.h"

#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

enum { LONGEST_JOIN_US = 2000000, TIME_TO_EXEC_US = 10000, MOST_WAITING = 256 };

typedef struct {
   HtJoin join;
   HtHandles handles;
   HtShared* shared;
   uint64_t joined_us;
} Child;

static int listener = -1;
static uint64_t secret;
static HT_VECTOR(Child) waiting;

static void forget(Child* child)
{
   ht_handles_close(&child->handles);
   munmap(child->shared, sizeof *child->shared);
}

/*--- Joining ---*/

static void admit(const HtJoin* join, int pid, int memfd)
{
   Child child = {*join, ht_handles_open(pid, ht_process_pid()), NULL, ht_monotonic_us()};
   child.shared = ht_collect_map(&child.handles, memfd);
   if (child.shared)
      *ht_push(waiting) = child;
   else
      ht_handles_close(&child.handles);
}

/* The room for ancillary data holds two descriptors, once it is padded. */
static bool receive_one(void)
{
   HtJoin join;
   int fds[2] = {-1, -1};
   struct ucred sender = {0};
   union {
      char bytes[CMSG_SPACE(sizeof sender) + CMSG_SPACE(sizeof fds)];
      struct cmsghdr aligned;
   } control;
   struct msghdr message = {.msg_iov = &(struct iovec){&join, sizeof join},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = sizeof control};
   const ssize_t length = recvmsg(listener, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
   if (length < 0)
      return false;
   for (struct cmsghdr* part = CMSG_FIRSTHDR(&message); part; part = CMSG_NXTHDR(&message, part)) {
      if (part->cmsg_type == SCM_CREDENTIALS)
         memcpy(&sender, CMSG_DATA(part), sizeof sender);
      else if (part->cmsg_type == SCM_RIGHTS)
         memcpy(fds, CMSG_DATA(part), HT_MIN(sizeof fds, part->cmsg_len - CMSG_LEN(0)));
   }
   if (length == sizeof join && join.secret == secret && fds[0] >= 0 && sender.pid > 0)
      admit(&join, sender.pid, fds[0]);
   for (size_t i = 0; i < HT_COUNT_OF(fds) && fds[i] >= 0; i++)
      close(fds[i]);
   return true;
}

static void receive(int unused)
{
   for (int i = 0; i < MOST_WAITING && receive_one(); i++)
      continue;
}

void ht_children_listen(void)
{
   uint64_t random[2];
   char name[HT_SOCKET_NAME_szB];
   struct sockaddr_un address;
   ht_unrecorded_start();
   if (getrandom(random, sizeof random, 0) != sizeof random)
      return;
   ht_format_into(name, sizeof name, "heapthr-children-%d-%llx", ht_process_pid(),
                  (unsigned long long)random[0]);
   listener = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
   if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) != 0 ||
       bind(listener, (struct sockaddr*)&address, ht_abstract_address(&address, name)) != 0)
      return;
   ht_watch(listener, receive);
   strcpy(ht_shared->join_socket, name);
   secret = random[1] | 1;
   HT_STORE(ht_shared->join_secret, secret);
}

/*--- Following ---*/

static bool leaves_bare(const Child* child)
{
   while (!ht_handles_memory_is_gone(&child->handles)) {
      if (HT_LOAD(child->shared->doorbell) ||
          ht_monotonic_us() - child->joined_us > TIME_TO_EXEC_US)
         return false;
      ht_futex_wait(&child->shared->doorbell, 0, 300);
   }
   return HT_LOAD(child->shared->execs_bare);
}

/* Another thread may have numbered a stack between the fork's event and the fork itself. The child
 * then uses the number, and doesn't send the stack again. */
static void become_collector_of(const Child* child, const HtCell* rest, const HtCell* end)
{
   close(listener);
   while (waiting.n > 0)
      forget(&waiting.at[--waiting.n]);
   ht_dispatch_definitions(rest, end);
   for (const HtBatch* batch; (batch = ht_ring_take_queued(child->join.parent_head));)
      ht_dispatch_definitions(batch->cells, batch->cells + batch->n);
   ht_collect_move_to_child(child->handles, child->shared, &child->join);
   if (!rest)
      ht_note_set("late-fork", "This process was not seen being forked, as after a raw clone. The "
                               "blocks that it inherited are those that its parent had at the "
                               "child's first allocation or free.");
}

static bool follow(size_t number, const HtCell* rest, const HtCell* end)
{
   Child child = waiting.at[number];
   waiting.at[number] = waiting.at[--waiting.n];
   if (leaves_bare(&child)) {
      if (!ht_arguments.trace_children)
         ht_track_child_not_followed();
   } else {
      ht_track_before_fork();
      const int collector = ht_ring_fork(child.join.parent_head);
      if (collector == 0) {
         become_collector_of(&child, rest, end);
         return true;
      }
      if (collector < 0) {
         HT_STORE(child.shared->state, HT_FINISHED);
         __atomic_fetch_add(&ht_shared->lost_children, 1, __ATOMIC_RELAXED);
      }
   }
   forget(&child);
   return false;
}

bool ht_children_follow_fork(const HtCell* event, const HtCell* end)
{
   const uint32_t number = ht_cell_number(*event);
   const uint64_t start_us = ht_monotonic_us();
   do {
      receive(listener);
      for (size_t i = 0; i < waiting.n; i++)
         if (waiting.at[i].join.fork == number)
            return follow(i, event + ht_cell_count(*event), end);
      poll(&(struct pollfd){listener, POLLIN, 0}, 1, 1);
   } while (HT_LOAD(ht_shared->failed_fork) < number &&
            ht_monotonic_us() - start_us < LONGEST_JOIN_US);
   return false;
}

bool ht_children_follow_others(bool is_final)
{
   if (is_final)
      receive(listener);
   for (size_t i = waiting.n; i-- > 0;)
      if ((is_final || ht_ring_has_passed(waiting.at[i].join.parent_head)) && follow(i, NULL, NULL))
         return true;
   return false;
}
