/* A relay that runs until it is killed, under a load of its own making, and grows. Its two workers
 * run the same code, but only one of them ever meets the path that leaks.
 *
 *    gcc -g -O1 -pthread relay.c -o relay
 *    ./relay &
 *    heapthr --attach=$! --duration=5s
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MESSAGE_BYTES = 2048 };

typedef struct {
   const char* name;
   int ends[2];
} Route;

static void deliver(int socket, const char* message)
{
   char* copy = strdup(message);
   if (send(socket, copy, 1, 0) == 1 && copy[0] != '!')
      free(copy);
}

static void* serve(void* argument)
{
   const Route* route = argument;
   char message[MESSAGE_BYTES];
   pthread_setname_np(pthread_self(), route->name);
   while (recv(route->ends[1], message, sizeof message, 0) > 0)
      deliver(route->ends[1], message);
   return NULL;
}

int main(void)
{
   Route routes[] = {{.name = "orders"}, {.name = "alerts"}};
   for (int i = 0; i < 2; i++) {
      socketpair(AF_UNIX, SOCK_SEQPACKET, 0, routes[i].ends);
      pthread_create(&(pthread_t){0}, NULL, serve, &routes[i]);
   }
   char message[MESSAGE_BYTES] = "", reply;
   memset(message, 'm', sizeof message - 1);
   for (unsigned n = 0;; n++, usleep(100)) {
      const int socket = routes[n % 2].ends[0];
      message[0] = n % 10 == 1 ? '!' : 'm';
      if (send(socket, message, sizeof message, 0) < 0 || recv(socket, &reply, 1, 0) != 1)
         return 1;
   }
}
