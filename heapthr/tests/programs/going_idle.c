/* Each case runs in a forked child, which spares it Valgrind's start and has a fresh clock.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario.h"

#include "heapthr.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <pty.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

ALLOCATOR(keep)
ALLOCATOR(other)

static int ends[2]; /* of a socket pair */
static char bytes[1 << 20];
static sem_t never, go;

/* Too little for the rule of growth, so that only going idle can write it. */
static void build(void)
{
   for (int i = 0; i < 3; i++)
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

/* The first write is short enough to look as if it would return at once. */
static void fill_terminal(void)
{
   CHECK(openpty(&ends[0], &ends[1], NULL, NULL, NULL) == 0);
   build();
   while (write(ends[1], bytes, 4000) > 0) {
   }
}

static void read_below_low_water(void)
{
   CHECK(setsockopt(ends[0], SOL_SOCKET, SO_RCVLOWAT, &(int){100}, sizeof(int)) == 0);
   CHECK(write(ends[1], bytes, 1) == 1);
   build();
   CHECK(read(ends[0], bytes, 100));
}

static void block_in_every_way(void)
{
   sigset_t none;
   sigemptyset(&none);
   int locked = open("lock", O_CREAT | O_RDWR, 0600);
   struct flock whole = {.l_type = F_WRLCK};
   CHECK(flock(locked, LOCK_EX) == 0 && fcntl(locked, F_SETLK, &whole) == 0);
   CHECK(mkfifo("fifo", 0600) == 0 && mkfifo("other_fifo", 0600) == 0);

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
   WAY("creat", build(), creat("other_fifo", 0600));
   WAY("terminal", fill_terminal());
   WAY("low_water", read_below_low_water());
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

/* Each case ends idle, and differs from its last write by more than a rise of live bytes. */
#define CHANGE(name, ...) \
   WAY(name, void* first = keep(3000000); HEAPTHR_WRITE; __VA_ARGS__; (void)first; pause())

static void change_and_block(void)
{
   CHANGE("spike", free(other(2000000)));
   CHANGE("map", mmap(NULL, 2 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
   CHANGE("fall", free(first));
   CHANGE("move", free(first), other(3000000));
   close(1);
   CHECK(read(0, bytes, 1) == 0);
}

/* As by the OOM killer: the kernel sends SIGKILL, and no call of the program gives warning. */
static void die(void)
{
   timer_t timer;
   struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
   CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
   timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL);
   for (;;) {
   }
}

static void burst_and_die(void)
{
   void* block = NULL;
   WAY("malloc", for (int i = 0; i < 300; i++) keep(1000000); die());
   WAY("realloc", for (int i = 1; i <= 300; i++) CHECK(block = realloc(block, i * 1000000)); die());
   while (wait(NULL) > 0) {
   }
}

/* Prints how many of the rounds had a write. */
static void rise_and_fall(void)
{
   int n_written = 0;
   const double start_s = now_s();
   for (int i = 0; i < 300; i++) {
      const ino_t before = profile_inode();
      void* block = keep(2000000);
      CHECK(flock(0, LOCK_UN) == 0); /* counts as a wait without end */
      n_written += profile_inode() != before;
      free(block);
      CHECK(flock(0, LOCK_UN) == 0);
   }
   printf("%d %f\n", n_written, now_s() - start_s);
}

static void* take_turns(void* unused)
{
   while (read(ends[1], bytes, 1) == 1)
      CHECK(write(ends[1], bytes, 1) == 1);
   return unused;
}

static long reads_so_far(void)
{
   long count = 0;
   FILE* file = fopen("/proc/self/io", "r");
   CHECK(file && fscanf(file, "%*s %*d %*s %*d syscr: %ld", &count) == 1);
   fclose(file);
   return count;
}

/* Prints the number of the process's calls of read, the tool's included, in 1,000 turns. */
static void work_among_idle_threads(void)
{
   socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
   for (int i = 0; i < 100; i++)
      start(sleep_forever, NULL);
   start(take_turns, NULL);
   const long before = reads_so_far();
   for (int i = 0; i < 1000; i++) {
      keep(20000);
      CHECK(write(ends[0], bytes, 1) == 1 && read(ends[0], bytes, 1) == 1);
   }
   printf("%ld\n", reads_so_far() - before);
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
   SCENARIO(change_and_block);
   SCENARIO(burst_and_die);
   SCENARIO(rise_and_fall);
   SCENARIO(work_among_idle_threads);
   SCENARIO(idle_and_look);
   SCENARIO(kill_writers);
   return 1;
}
