/* The watcher polls an epoll descriptor, with a timeout. When one of the watched descriptors is
 * ready, it wakes the main thread, and leaves them alone until that has served them.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/watcher.h"

#include "engine/model/containers.h"
#include "native/collector/ring.h"

#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { BUSY_PAUSE_MS = 4, IDLE_PAUSE_MS = 250 };

typedef void Handler(int fd);

static int watched = -1, nudge = -1;
static HT_VECTOR(Handler*) handlers; /* by descriptor */
static bool is_ready, idles;

/* The kernel marks the futexes of this list when the thread dies. The list itself is out of the
 * program's reach, which that of a robust mutex in the shared memory would not be. */
static void promise_to_tell_of_death(void)
{
   static struct robust_list_head list;
   static struct robust_list entry;
   entry.next = &list.list;
   list.list.next = &entry;
   list.futex_offset = (long)((uintptr_t)&ht_shared->collector - (uintptr_t)&entry);
   ht_system(SYS_set_robust_list, &list, sizeof list);
   HT_STORE(ht_shared->collector, (uint32_t)ht_system(SYS_gettid));
}

static void* watch(void* has_started)
{
   promise_to_tell_of_death();
   HT_STORE(*(uint32_t*)has_started, 1);
   ht_futex_wake(has_started);
   for (;;) {
      struct pollfd fds[] = {{nudge, POLLIN, 0}, {watched, POLLIN, 0}};
      eventfd_t count;
      poll(fds, HT_LOAD(is_ready) ? 1 : 2, HT_LOAD(idles) ? IDLE_PAUSE_MS : BUSY_PAUSE_MS);
      if (fds[0].revents)
         eventfd_read(nudge, &count);
      if (fds[1].revents) {
         HT_STORE(is_ready, true);
         ht_ring_doorbell(ht_shared);
      }
      __atomic_fetch_add(&ht_shared->pulse, 1, __ATOMIC_RELAXED);
      ht_ring_relieve();
   }
   return NULL;
}

void ht_watcher_start(void)
{
   static uint32_t has_started;
   if (watched >= 0) {
      close(watched);
      close(nudge);
   }
   has_started = is_ready = idles = false;
   watched = epoll_create1(EPOLL_CLOEXEC);
   nudge = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
   sigset_t all, before;
   pthread_t thread;
   sigfillset(&all);
   pthread_sigmask(SIG_SETMASK, &all, &before);
   if (watched < 0 || nudge < 0 || pthread_create(&thread, NULL, watch, &has_started) != 0)
      ht_refuse(NULL, "The collector can't start its thread. Raise the limits on processes and "
                      "descriptors (ulimit -u, ulimit -n).");
   pthread_sigmask(SIG_SETMASK, &before, NULL);
   while (!HT_LOAD(has_started))
      ht_futex_wait(&has_started, 0, 100000);
}

void ht_watch(int fd, void (*handle)(int fd))
{
   if (fd < 0)
      return;
   while (handlers.n <= (size_t)fd)
      *ht_push(handlers) = NULL;
   handlers.at[fd] = handle;
   epoll_ctl(watched, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.fd = fd}});
}

void ht_unwatch(int fd)
{
   epoll_ctl(watched, EPOLL_CTL_DEL, fd, NULL);
}

/* One at a time, since a handler may close another's descriptor. */
void ht_watcher_serve(void)
{
   struct epoll_event event;
   if (!HT_LOAD(is_ready))
      return;
   for (int i = 0; i < 16 && epoll_wait(watched, &event, 1, 0) == 1; i++)
      handlers.at[event.data.fd](event.data.fd);
   HT_STORE(is_ready, false);
   eventfd_write(nudge, 1);
}

void ht_watcher_set_idle(bool is_idle)
{
   if (__atomic_exchange_n(&idles, is_idle, __ATOMIC_SEQ_CST) && !is_idle)
      eventfd_write(nudge, 1);
}
