/* Programs to attach to. The first argument names the scene. Each prints "ready", and "done" if it
 * noticed nothing. */
#define _GNU_SOURCE
#include "heapthr.h"
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define IS(word) (strcmp(scene, word) == 0)
#define CHECK(x) ((x) ? (void)0 : (fprintf(stderr, "failed: %s\n", #x), abort()))

static void* volatile kept;
static volatile sig_atomic_t n_signals, must_end;

static void say(const char* line)
{
   puts(line);
   fflush(stdout);
}

static void count_signal(int signal)
{
   n_signals++;
   must_end |= signal == SIGRTMAX;
}

static pthread_t start(void* (*function)(void*), void* argument)
{
   pthread_t thread;
   CHECK(pthread_create(&thread, NULL, function, argument) == 0);
   return thread;
}

/*--- serve: acts on each line of its input ---*/

static sem_t asked, answered;

static __attribute__((noinline)) void grow(void)
{
   for (int i = 0; i < 100; i++)
      kept = malloc(1000);
}

static void* work(void* name)
{
   prctl(PR_SET_NAME, name);
   for (;;) {
      sem_post(&answered);
      CHECK(sem_wait(&asked) == 0);
      grow();
   }
   return NULL;
}

static void* idle(void* name)
{
   prctl(PR_SET_NAME, name);
   sem_post(&answered);
   pause();
   abort();
}

static void start_named(void* (*function)(void*), char* name)
{
   pthread_attr_t smallest;
   pthread_attr_init(&smallest);
   pthread_attr_setstacksize(&smallest, PTHREAD_STACK_MIN);
   CHECK(pthread_create(&(pthread_t){0}, &smallest, function, name) == 0);
   CHECK(sem_wait(&answered) == 0);
}

/* Says where the library lies, or "no". */
static void* open_named(int flags)
{
   char path[PATH_MAX];
   struct link_map* library = scanf("%4000s", path) == 1 ? dlopen(path, RTLD_NOW | flags) : NULL;
   printf(library ? "%lx" : "no", library ? library->l_addr : 0);
   say("");
   return library;
}

/* The child serves from now on, and says its pid. */
static void hand_over_to_child(void)
{
   int status;
   const pid_t child = fork();
   if (child > 0) {
      CHECK(waitpid(child, &status, 0) == child);
      _exit(status != 0);
   }
   prctl(PR_SET_PDEATHSIG, SIGKILL);
   prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
   printf("%d", getpid());
   say("");
}

static void serve(void)
{
   void* library = NULL;
   void (*volatile const own_free)(void*) = free;
   void* old = malloc(5000);
   void* (*volatile const own_malloc)(size_t) = malloc;
   void* const own_symbol = dlsym(RTLD_DEFAULT, "calloc");
   start_named(idle, "idle");
   start_named(work, "worker");
   say("ready");
   for (char scene[100]; scanf("%99s", scene) == 1;) {
      if (IS("grow")) {
         free(old);
         old = NULL;
         sem_post(&asked);
         CHECK(sem_wait(&answered) == 0);
      } else if (IS("spawn")) {
         start_named(work, "late");
      } else if (IS("load")) {
         void* plugin = dlopen("attached_plugin", RTLD_LAZY); /* by RUNPATH */
         CHECK(plugin);
         ((void (*)(void))dlsym(plugin, "plugin_call"))();
      } else if (IS("open") || IS("open_deep")) {
         library = open_named(IS("open") ? 0 : RTLD_DEEPBIND);
         continue;
      } else if (IS("close")) {
         CHECK(dlclose(library) == 0);
      } else if (IS("fork")) {
         hand_over_to_child();
         continue;
      } else if (IS("request")) {
         HEAPTHR_SNAPSHOT("asked");
         HEAPTHR_LABEL("job");
      } else if (IS("grow_here")) {
         grow();
      } else if (IS("free_by_pointer")) {
         own_free(malloc(3000));
      } else if (IS("end_main")) {
         say("ok");
         pthread_exit(NULL);
      } else if (IS("strict")) {
         CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
      } else if (IS("exec")) {
         execl("/bin/cat", "cat", NULL);
      } else if (IS("patched")) {
         free(malloc(1));
         free(malloc(1));
         void* (*volatile now)(size_t);
         __asm__ volatile("mov malloc@GOTPCREL(%%rip), %0" : "=r"(now));
         say(now == own_malloc && dlsym(RTLD_DEFAULT, "calloc") == own_symbol ? "no" : "yes");
         continue;
      }
      say("ok");
   }
}

/*--- Single system calls, on the socket that is standard input ---*/

enum { LARGE = 4 << 20 };

static void block_in(const char* scene)
{
   static unsigned char bytes[LARGE];
   for (size_t i = 0; i < LARGE; i++)
      bytes[i] = i % 251;
   struct iovec parts[] = {{bytes, 10}, {bytes + 10, LARGE - 20}, {bytes + LARGE - 10, 10}};
   const struct msghdr message = {.msg_iov = parts, .msg_iovlen = 3};
   struct epoll_event event = {EPOLLIN, {0}};
   const int epoll = epoll_create1(0);
   epoll_ctl(epoll, EPOLL_CTL_ADD, 0, &event);
   setsockopt(0, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){900, 0}, sizeof(struct timeval));
   sigset_t user;
   sigemptyset(&user);
   sigaddset(&user, SIGUSR1);
   sigprocmask(SIG_BLOCK, &user, NULL);
   say("ready");
   if (IS("epoll_wait"))
      CHECK(epoll_wait(epoll, &event, 1, 900000) == 1);
   else if (IS("read"))
      CHECK(read(0, bytes, 1) == 1);
   else if (IS("poll"))
      CHECK(poll(&(struct pollfd){0, POLLIN, 0}, 1, 900000) == 1);
   else if (IS("select"))
      CHECK(select(1, &(fd_set){{1}}, NULL, NULL, &(struct timeval){900, 0}) == 1);
   else if (IS("sem_timedwait"))
      CHECK(sem_timedwait(&asked, &(struct timespec){time(NULL) + 900, 0}) == -1 && must_end);
   else if (IS("recv"))
      CHECK(recv(0, bytes, LARGE, MSG_WAITALL) == LARGE && bytes[LARGE - 1] == 'x');
   else if (IS("write"))
      CHECK(write(0, bytes, LARGE) == LARGE);
   else if (IS("writev"))
      CHECK(writev(0, parts, 3) == LARGE);
   else if (IS("sendmsg"))
      CHECK(sendmsg(0, &message, 0) == LARGE);
   else if (IS("sigtimedwait"))
      CHECK(sigtimedwait(&user, NULL, &(struct timespec){900, 0}) == SIGUSR1);
   else
      CHECK(nanosleep(&(struct timespec){900, 0}, NULL) == -1 && must_end);
}

/*--- registers: spins with known values in registers, errno and dlerror ---*/

static void on_fault(int signal)
{
   _exit(signal);
}

static void spin(void)
{
   sigset_t mask;
   struct sigaction action;
   signal(SIGSEGV, on_fault);
   sigemptyset(&mask);
   sigaddset(&mask, SIGSEGV);
   sigprocmask(SIG_BLOCK, &mask, NULL);
   CHECK(!dlopen("/no/such/library", RTLD_NOW));
   say("ready");
   errno = EDOM;
   unsigned long before[4] = {1, 2, 3, 4}, vectors[16][4], words[8];
   long double x87;
   __asm__ volatile(
      ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15; vmovdqu (%0), %%ymm\\n; .endr\n"
      ".irp n,8,9,10,11,12,13,14,15; mov $\\n, %%r\\n; .endr\n"
      "fld1\n"
      "1: pause; cmpl $0, %4; je 1b\n"
      "fstpt %3\n"
      ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15; vmovdqu %%ymm\\n, 32*\\n(%1); .endr\n"
      ".irp n,8,9,10,11,12,13,14,15; mov %%r\\n, 8*(\\n-8)(%2); .endr"
      :
      : "a"(before), "c"(vectors), "d"(words), "m"(x87), "m"(must_end)
      : "memory", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15");
   CHECK(errno == EDOM && x87 == 1);
   for (unsigned i = 0; i < 16; i++)
      CHECK(memcmp(vectors[i], before, sizeof before) == 0 && words[i / 2] == 8 + i / 2);
   const char* message = dlerror();
   CHECK(message && strstr(message, "/no/such/library"));
   sigprocmask(SIG_BLOCK, NULL, &mask);
   sigaction(SIGSEGV, NULL, &action);
   CHECK(sigismember(&mask, SIGSEGV) && !sigismember(&mask, SIGINT) &&
         action.sa_handler == on_fault);
}

/*--- signals: each must end a wait, and is answered ---*/

static void answer_signals(void)
{
   sigset_t all, none;
   sigfillset(&all);
   sigemptyset(&none);
   sigprocmask(SIG_BLOCK, &all, NULL);
   struct epoll_event event;
   const int epoll = epoll_create1(0);
   say("ready");
   for (int n = 1; !must_end; n++) {
      CHECK(epoll_pwait(epoll, &event, 1, -1, &none) == -1 && errno == EINTR && n_signals == n);
      if (!must_end)
         say("ok");
   }
}

/*--- churn: four threads, each in bursts; no thread waits for long ---*/

static void* allocate(void* unused)
{
   for (int i = 0; i < 200; i++)
      free(realloc(calloc(1, 1 + i * 97), 1 + i * 1013));
   return unused;
}

static void churn_once(const char* scene)
{
   int status;
   if (IS("malloc")) {
      allocate(NULL);
   } else if (IS("dlopen")) {
      void* plugin = dlopen("attached_plugin", RTLD_LAZY);
      CHECK(plugin && dlclose(plugin) == 0);
   } else if (IS("threads")) {
      CHECK(pthread_join(start(allocate, NULL), NULL) == 0);
   } else {
      const pid_t child = fork();
      if (child == 0)
         _exit(allocate(NULL) != NULL);
      CHECK(waitpid(child, &status, 0) == child && status == 0);
   }
}

static void* churn(void* scene)
{
   sigset_t all;
   sigfillset(&all);
   pthread_sigmask(SIG_BLOCK, &all, NULL);
   for (; !must_end; usleep(1000))
      churn_once(scene);
   return NULL;
}

/* With a second argument, it has the one thread, which never waits. */
static void churn_all(const char* alone)
{
   char* kinds[] = {"malloc", "dlopen", "threads", "fork"};
   pthread_t threads[4];
   for (int i = 0; i < 4 && !alone; i++)
      threads[i] = start(churn, kinds[i]);
   say("ready");
   for (int i = 0; alone && !must_end; i++) {
      churn_once(kinds[i % 4]);
      for (volatile int work = 0; work < 20000; work++)
         continue;
   }
   for (int i = 0; i < 4 && !alone; i++)
      pthread_join(threads[i], NULL);
}

/*--- What makes an attach harder ---*/

static int write_in_loader(struct dl_phdr_info* object, size_t size, void* unused)
{
   (void)object, (void)size, (void)unused;
   block_in("write");
   return 1;
}

static int wait_in_loader(struct dl_phdr_info* object, size_t size, void* unused)
{
   (void)object, (void)size, (void)unused;
   struct epoll_event event = {EPOLLIN, {0}};
   const int epoll = epoll_create1(0);
   epoll_ctl(epoll, EPOLL_CTL_ADD, 0, &event);
   say("ready");
   CHECK(epoll_wait(epoll, &event, 1, 900000) == 1);
   return 1;
}

/* Kills for each of these calls; or, after the word "only", for any other. */
static void filter(char** numbers)
{
   const bool is_only = strcmp(*numbers, "only") == 0;
   const unsigned results[] = {SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW};
   struct sock_filter steps[200] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0)};
   unsigned short n = 1;
   for (numbers += is_only; *numbers; numbers++) {
      steps[n++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, atoi(*numbers), 0, 1);
      steps[n++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, results[is_only]);
   }
   steps[n++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, results[!is_only]);
   prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
   CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){n, steps}) == 0);
}

int main(int argc, char** argv)
{
   const char* scene = argc > 1 ? argv[1] : "serve";
   prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
   sigaction(SIGRTMAX, &(struct sigaction){.sa_handler = count_signal, .sa_flags = SA_RESTART},
             NULL);
   sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = count_signal, .sa_flags = SA_RESTART},
             NULL);
   if (IS("filter"))
      filter(argv + 2);
   if (IS("private"))
      prctl(PR_SET_DUMPABLE, 0);
   if (IS("titled")) {
      strncpy(argv[0], "shop: /run/socket", (size_t)(strchr(argv[1], '\0') - argv[0]));
      scene = "serve";
   }
   if (IS("serve") || IS("filter") || IS("private"))
      serve();
   else if (IS("registers"))
      spin();
   else if (IS("signals"))
      answer_signals();
   else if (IS("churn"))
      churn_all(argv[2]);
   else if (IS("in_loader"))
      dl_iterate_phdr(wait_in_loader, NULL);
   else if (IS("write_in_loader"))
      dl_iterate_phdr(write_in_loader, NULL);
   else
      block_in(scene);
   say("done");
   return 0;
}
