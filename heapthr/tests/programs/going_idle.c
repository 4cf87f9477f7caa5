/* Each case runs in a forked child, which spares it Valgrind's start and has a fresh clock.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario.h"

#include "heapthr.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

ALLOCATOR(keep)

static int ends[2]; /* of a socket pair */
static char bytes[1 << 20];
static sem_t never, go;

static void build(void)
{
   for (int i = 0; i < 100; i++)
      keep(1000000);
}

static pid_t fork_bound(void)
{
   pid_t child = fork();
   CHECK(child >= 0);
   if (child == 0)
      prctl(PR_SET_PDEATHSIG, SIGKILL);
   return child;
}

static void* sleep_forever(void* unused)
{
   sem_wait(&never);
   return unused;
}

static void* build_and_end(void* unused)
{
   usleep(200000);
   build();
   return unused;
}

static void* build_and_sleep(void* unused)
{
   sem_wait(&go);
   build();
   return sleep_forever(unused);
}

#define WAY(name, ...)                           \
   if (fork_bound() == 0) {                      \
      dprintf(1, "%d " name "\n", getpid());     \
      socketpair(AF_UNIX, SOCK_STREAM, 0, ends); \
      __VA_ARGS__;                               \
      _exit(1);                                  \
   }

static int watched(void)
{
   int fd = epoll_create1(0);
   epoll_ctl(fd, EPOLL_CTL_ADD, ends[0], &(struct epoll_event){.events = EPOLLIN});
   return fd;
}

static int listening(void)
{
   int fd = socket(AF_UNIX, SOCK_STREAM, 0);
   CHECK(bind(fd, &(struct sockaddr){.sa_family = AF_UNIX}, sizeof(sa_family_t)) == 0);
   CHECK(listen(fd, 1) == 0);
   return fd;
}

/* A connection on loopback with more to send than its peer will take. */
static int lingering(void)
{
   struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
   socklen_t size = sizeof address;
   int server = socket(AF_INET, SOCK_STREAM, 0), fd = socket(AF_INET, SOCK_STREAM, 0);
   CHECK(bind(server, (struct sockaddr*)&address, size) == 0 && listen(server, 1) == 0);
   CHECK(getsockname(server, (struct sockaddr*)&address, &size) == 0);
   CHECK(connect(fd, (struct sockaddr*)&address, size) == 0);
   while (send(fd, bytes, sizeof bytes, MSG_DONTWAIT) > 0) {
   }
   CHECK(setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 1000}, sizeof(struct linger)) ==
         0);
   return fd;
}

static void block_in_every_way(void)
{
   sigset_t none;
   sigemptyset(&none);
   int locked = open("lock", O_CREAT | O_RDWR, 0600);
   struct flock whole = {.l_type = F_WRLCK};
   CHECK(flock(locked, LOCK_EX) == 0 && fcntl(locked, F_SETLK, &whole) == 0);
   CHECK(mkfifo("fifo", 0600) == 0);

   WAY("pause", build(), pause());
   WAY("sleep", build(), sleep(1000));
   WAY("read", build(), CHECK(read(ends[0], bytes, 1)));
   WAY("recv", build(), recv(ends[0], bytes, 1, 0));
   WAY("write", build(), CHECK(write(ends[0], bytes, sizeof bytes)));
   WAY("accept", build(), accept(listening(), NULL, NULL));
   WAY("poll", build(), poll(&(struct pollfd){.fd = ends[0], .events = POLLIN}, 1, -1));
   WAY("select", build(), select(0, NULL, NULL, NULL, &(struct timeval){.tv_sec = 1000}));
   WAY("epoll", build(), epoll_wait(watched(), &(struct epoll_event){0}, 1, -1));
   WAY("semaphore", build(), sem_wait(&never));
   WAY("sigsuspend", build(), sigsuspend(&none));
   WAY("sigwait", build(), sigwaitinfo(&none, NULL));
   WAY("wait", fork_bound() ? build(), wait(NULL) : pause());
   WAY("flock", build(), flock(open("lock", O_RDWR), LOCK_EX));
   WAY("fcntl", build(), fcntl(locked, F_SETLKW, &whole));
   WAY("fifo", build(), open("fifo", O_RDONLY));
   WAY("linger", ends[0] = lingering(), build(), close(ends[0]));
   WAY("stop", build(), raise(SIGSTOP));
   WAY("join", build(), in_thread(sleep_forever, NULL));
   WAY("worker_blocks", start(build_and_sleep, NULL), sem_post(&go), sem_wait(&never));
   WAY("worker_ends", start(build_and_end, NULL), pause());
   WAY("main_ends", start(sleep_forever, NULL), usleep(200000), build(), pthread_exit(NULL));
   close(1);
   CHECK(read(0, bytes, 1) == 0);
}

static double now_s(void)
{
   struct timespec time;
   clock_gettime(CLOCK_MONOTONIC, &time);
   return time.tv_sec + time.tv_nsec / 1e9;
}

static int has_profile(void)
{
   char name[40];
   snprintf(name, sizeof name, "heapthr.out.%d", getpid());
   return access(name, F_OK) == 0;
}

static void* end_at_once(void* unused)
{
   return unused;
}

/* Before the first second only the rule for going idle writes. */
static void never_block(void)
{
   double start_s = now_s();
   int status;
   if (fork_bound() != 0) {
      CHECK(wait(&status) > 0 && status == 0);
      return;
   }
   socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
   struct pollfd input = {.fd = ends[0], .events = POLLIN};
   int file = open("file", O_CREAT | O_RDWR, 0600), poller = watched();
   keep(900000);
   usleep(150000);
   build();
   CHECK(write(file, bytes, sizeof bytes) > 0 && read(file, bytes, 1) == 0);
   CHECK(poll(&input, 1, 0) == 0 && waitpid(-1, NULL, WNOHANG) < 0);
   CHECK(fcntl(ends[1], F_SETFL, O_NONBLOCK) == 0 && read(ends[1], bytes, 1) < 0);
   CHECK(write(ends[1], "x", 1) == 1 && poll(&input, 1, -1) == 1);
   CHECK(epoll_wait(poller, &(struct epoll_event){0}, 1, -1) == 1 && read(ends[0], bytes, 1) == 1);
   usleep(1000);
   isatty(ends[0]);
   in_thread(end_at_once, NULL); /* One of the two can always run. */
   CHECK(!has_profile() || now_s() - start_s >= 1);
   _exit(0);
}

static void spin_until_written(void)
{
   keep(1234);
   while (!has_profile()) {
   }
   printf("%d\n", getpid());
   fflush(stdout);
   pause();
}

static ino_t profile_inode(void)
{
   char name[40];
   struct stat status;
   snprintf(name, sizeof name, "heapthr.out.%d", getpid());
   return stat(name, &status) == 0 ? status.st_ino : 0;
}

/* Nothing changes between the two writes. */
static void spin_until_written_again(void)
{
   keep(1234);
   for (int i = 0; i < 2; i++)
      for (const ino_t before = profile_inode(); profile_inode() == before;) {
      }
}

/* The spin outlasts the pause that keeps writes within their share of the time. */
static void build_after_freeing_more(void)
{
   void* larger = keep(150000000);
   const double start_s = now_s();
   HEAPTHR_WRITE;
   for (const double end_s = start_s + 0.3 + 30 * (now_s() - start_s); now_s() < end_s;) {
   }
   free(larger);
   build();
   printf("%d\n", getpid());
   fflush(stdout);
   pause();
}

static void idle_and_look(void)
{
   build();
   usleep(1100000);
   CHECK(!has_profile());
}

__attribute__((noinline)) static void branch(int depth)
{
   if (depth == 0) {
      keep(10);
      return;
   }
   branch(depth - 1);
   bytes[0]++;
   branch(depth - 1);
   bytes[1]++;
}

/* Each child does nothing but write. */
static void kill_writers(void)
{
   branch(10);
   HEAPTHR_WRITE;
   srand(1);
   for (int i = 0; i < 100; i++) {
      CHECK(pipe(ends) == 0);
      pid_t child = fork_bound();
      if (child == 0) {
         close(ends[1]);
         for (;;)
            HEAPTHR_WRITE;
      }
      close(ends[1]);
      CHECK(read(ends[0], bytes, 1) == 0);
      close(ends[0]);
      usleep(rand() % 30000);
      kill(child, SIGKILL);
      wait(NULL);
   }
}

int main(int argc, char** argv)
{
   sem_init(&never, 0, 0);
   sem_init(&go, 0, 0);
   SCENARIO(block_in_every_way);
   SCENARIO(never_block);
   SCENARIO(spin_until_written);
   SCENARIO(spin_until_written_again);
   SCENARIO(build_after_freeing_more);
   SCENARIO(idle_and_look);
   SCENARIO(kill_writers);
   return 1;
}
