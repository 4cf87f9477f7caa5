/* Every socket here is non-blocking, and a client costs nothing until its command has arrived.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/control.h"

#include "engine/control/verbs.h"
#include "engine/model/threads.h"
#include "engine/track/track.h"
#include "native/collector/proc.h"
#include "native/collector/recording_notes.h"
#include "native/collector/ring.h"
#include "native/collector/watcher.h"
#include "native/shared.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_CLIENTS = 64, COMMAND_szB = 512, LONGEST_CATCH_UP_US = 2000000 };

typedef struct {
   int fd;
   uint64_t asked_us; /* 0 until its command has arrived */
   uint64_t head;     /* of the ring, at that time */
} Client;

static int listener = -1;
static Client clients[MOST_CLIENTS]; /* the oldest first */
static size_t n_clients;
static char* answer;

/* A program that can change back to another user has that user's rights too. */
static bool is_programs_user(uid_t user)
{
   char status[1024], expected[64];
   const bool was_read = ht_read_text_and_close(ht_process_open("status"), status, sizeof status);
   snprintf(expected, sizeof expected, "\nUid:\t%u\t%u\t%u\t", user, user, user);
   return was_read && strstr(status, expected);
}

static bool may_control(int fd)
{
   struct ucred peer;
   return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
          (peer.uid == 0 || peer.uid == geteuid() || is_programs_user(peer.uid));
}

static void drop(Client* client)
{
   ht_unwatch(client->fd);
   close(client->fd);
   memmove(client, client + 1, (size_t)(clients + --n_clients - client) * sizeof *client);
}

static void add_to_answer(const char* text)
{
   ht_append(&answer, "%s", text);
}

/* Where a limit on the size of files stops the memfd, a short answer goes in the message itself. */
static void send_answer(int fd)
{
   const size_t szB = strlen(answer);
   const int memfd = memfd_create("heapthr-answer", MFD_CLOEXEC);
   struct msghdr message = {.msg_iov = &(struct iovec){(char[]){0}, 1}, .msg_iovlen = 1};
   HtRights rights;
   ht_pass_descriptor(&message, &rights, memfd);
   if (memfd >= 0 && write(memfd, answer, szB) == (ssize_t)szB)
      sendmsg(fd, &message, MSG_NOSIGNAL);
   else
      send(fd, answer, szB, MSG_NOSIGNAL);
   if (memfd >= 0)
      close(memfd);
}

static void run(int fd, const char* command)
{
   answer = ht_format("%s", "");
   ht_track_time(ht_monotonic_us() - ht_process()->start_monotonic_us);
   ht_recording_notes_refresh();
   if (ht_record_count() == 0)
      add_to_answer("error: the program has not begun to be recorded\n");
   else if (!ht_verb_run_line(HT_NO_SLOT, command, add_to_answer))
      add_to_answer("error: there is no such command\n");
   send_answer(fd);
   ht_free(answer);
}

/* An answer covers all that the program did before the call. Until the collector has come that far,
 * the command stays unread, so that the watcher calls again. */
static void serve_client(int fd)
{
   Client* client = clients;
   while (client->fd != fd)
      client++;
   if (!client->asked_us)
      *client = (Client){fd, ht_monotonic_us(), HT_LOAD(ht_shared->head)};
   if ((ht_record_count() == 0 || !ht_ring_has_passed(client->head)) &&
       ht_monotonic_us() - client->asked_us < LONGEST_CATCH_UP_US)
      return;
   char command[COMMAND_szB] = "";
   if (recv(fd, command, sizeof command - 1, 0) > 0)
      run(fd, command);
   drop(client);
}

static void admit(int unused)
{
   const int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
   if (fd < 0)
      return;
   if (!may_control(fd)) {
      close(fd);
      return;
   }
   if (n_clients == MOST_CLIENTS)
      drop(&clients[0]);
   clients[n_clients++] = (Client){.fd = fd};
   ht_watch(fd, serve_client);
}

/* The random part keeps another user from taking the name first. */
void ht_control_listen(void)
{
   while (n_clients > 0)
      close(clients[--n_clients].fd);
   if (listener >= 0)
      close(listener);
   listener = -1;

   unsigned long long random;
   struct stat pids;
   if (getrandom(&random, sizeof random, 0) != sizeof random || stat("/proc/self/ns/pid", &pids))
      return;
   char name[HT_SOCKET_NAME_szB];
   struct sockaddr_un address;
   snprintf(name, sizeof name, "heapthr-control-%u-%d-%llx", (unsigned)pids.st_ino,
            ht_process_pid(), random);
   listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
   if (listener >= 0 &&
       bind(listener, (struct sockaddr*)&address, ht_abstract_address(&address, name)) == 0 &&
       listen(listener, MOST_CLIENTS) == 0)
      ht_watch(listener, admit);
}
