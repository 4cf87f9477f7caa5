/* A server that is blocked between the commands on its standard input. It answers each with a line.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <time.h>

enum { NOBODY = 65534, HOUR_S = 3600 };

ALLOCATOR(grow)

static void* worker(void* size)
{
   pthread_setname_np(pthread_self(), "a \"worker\"\t");
   grow((size_t)size);
   return NULL;
}

static void report(const char* call, long result)
{
   printf("%s: %s\n", call, result < 0 ? strerror(errno) : result == 0 ? "timed out" : "ready");
}

static int wait_in_epoll(int ms)
{
   struct epoll_event event;
   return epoll_wait(epoll_create1(0), &event, 1, ms);
}

/* Each of these waits for `seconds`, and then reports how its call ended. */

static void* in_epoll(void* seconds)
{
   report("epoll_wait", wait_in_epoll((int)(long)seconds * 1000));
   return NULL;
}

static void* in_sigtimedwait(void* seconds)
{
   sigset_t signals;
   sigemptyset(&signals);
   sigaddset(&signals, SIGUSR2);
   report("sigtimedwait", sigtimedwait(&signals, NULL, &(struct timespec){(long)seconds, 0}));
   return NULL;
}

static void* in_recv(void* seconds)
{
   int ends[2];
   char byte;
   struct timeval limit = {(long)seconds, 0};
   CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
   CHECK(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0);
   report("recv", recv(ends[0], &byte, 1, 0));
   return NULL;
}

static void* in_poll(void* seconds)
{
   report("poll", poll(NULL, 0, (int)(long)seconds * 1000));
   return NULL;
}

static void* in_nanosleep(void* seconds)
{
   report("nanosleep", nanosleep(&(struct timespec){(long)seconds, 0}, NULL));
   return NULL;
}

static void wait_in_every_way(long seconds)
{
   void* (*ways[])(void*) = {in_epoll, in_sigtimedwait, in_recv, in_poll, in_nanosleep};
   for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
      start(ways[i], (void*)seconds);
}

static void do_nothing(int signal)
{
   (void)signal;
}

static void become_daemon(void)
{
   if (fork() != 0)
      _exit(0);
}

__attribute__((noinline)) static void stop_here(void)
{
   __asm__ volatile("");
}

/* No system call lies between the allocations and the place for a breakpoint. */
static void pause_between_allocations(long size)
{
   for (int round = 0; round < 3; round++) {
      void* volatile block = malloc((size_t)size);
      CHECK(block);
      stop_here();
   }
}

int main(void)
{
   setvbuf(stdout, NULL, _IOLBF, 0);
   signal(SIGUSR1, do_nothing);
   char command[32];
   long number;
   while (scanf("%31s %ld", command, &number) == 2) {
      if (strcmp(command, "grow") == 0)
         in_thread(worker, (void*)number);
      else if (strcmp(command, "pause") == 0)
         pause_between_allocations(number);
      else if (strcmp(command, "wait") == 0)
         wait_in_every_way(number);
      else if (strcmp(command, "daemon") == 0)
         become_daemon();
      else if (strcmp(command, "undumpable") == 0)
         CHECK(prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) == 0);
      else if (strcmp(command, "setuid") == 0)
         CHECK(setuid(NOBODY) == 0);
      else if (strcmp(command, "seteuid") == 0)
         CHECK(seteuid(NOBODY) == 0);
      else if (strcmp(command, "chroot") == 0)
         CHECK(chroot(".") == 0);
      printf("%d\n", getpid());
      if (strcmp(command, "epoll") == 0)
         in_epoll((void*)HOUR_S);
   }
   return 0;
}
