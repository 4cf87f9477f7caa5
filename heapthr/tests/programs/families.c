/* Families of processes. The scenario is the first argument. Pipes order the steps, so every figure
 * follows from this source. */
#define _GNU_SOURCE
#include "heapthr.h"
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MB = 1000000, WORKERS = 4 };

static char** arguments;
void* volatile sink;

/* One stack for a parent and its children, so that inherited and own blocks would share a site. */
static __attribute__((noinline)) void* keep(size_t size)
{
   return sink = malloc(size);
}

static __attribute__((noinline)) void* spike(size_t size)
{
   return sink = calloc(1, size);
}

static void set_title(const char* title)
{
   const size_t room = strlen(arguments[0]) + 1 + strlen(arguments[1]);
   memset(arguments[0], 0, room);
   snprintf(arguments[0], room, "%s", title);
}

static void reap(void)
{
   while (wait(NULL) > 0) {
   }
}

/* Returns once every other holder has closed the pipe's writing end, or ended. */
static void await(int ends[2])
{
   char byte;
   close(ends[1]);
   while (read(ends[0], &byte, 1) > 0) {
   }
}

static void make_pipe(int ends[2])
{
   if (pipe(ends) != 0)
      abort();
}

/* 10 MB and a shared 100 MiB before the forks. Each worker frees its copy and keeps 1 MB, but the
 * last keeps 7 MB. All hold theirs at once: 20 MB. */
static void prefork(void)
{
   int all_hold[2];
   make_pipe(all_hold);
   sink = mmap(NULL, 100 << 20, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
   void* block = NULL;
   for (int i = -1; i < WORKERS; i++) {
      if (i >= 0 && fork() != 0)
         continue;
      free(block);
      block = keep(i < 0 ? 10 * MB : i == WORKERS - 1 ? 7 * MB : MB);
      if (i >= 0) {
         char title[32];
         snprintf(title, sizeof title, "shop: worker %d", i);
         set_title(title);
         await(all_hold);
         _exit(0);
      }
   }
   await(all_hold);
   reap();
}

/* The parent's 30 MB are gone before the forks. Then each child in turn has 5 MB for a moment. */
static void in_turn(void)
{
   free(spike(30 * MB));
   keep(2 * MB);
   for (int i = 0; i < 3; i++) {
      if (fork() == 0) {
         free(spike(5 * MB));
         keep(1000);
         _exit(0);
      }
      reap();
   }
}

/* The parent leaves 10 MB and 3 MB. Its child frees the 3 MB, keeps 1 MB, and forks two workers. */
static void daemonize(void)
{
   keep(10 * MB);
   void* dropped = spike(3 * MB);
   const pid_t parent = getpid();
   if (fork() != 0)
      _exit(0);
   while (getppid() == parent)
      usleep(1000);
   free(dropped);
   keep(MB);
   for (int i = 0; i < 2; i++)
      if (fork() == 0)
         _exit(0);
   reap();
}

/* Each of three processes maps the same 8 MiB after the forks. */
static void shared_file(void)
{
   const int file = memfd_create("table", 0);
   if (ftruncate(file, 8 << 20) != 0)
      abort();
   const int is_child = fork() == 0 || fork() == 0;
   sink = mmap(NULL, 8 << 20, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
   if (is_child)
      _exit(0);
   reap();
}

static void* helper(void* unused)
{
   keep(2 * MB);
   return unused;
}

/* Between two snapshots, each of two children gains 1 MB in one thread and 2 MB in another,
 * frees an older 700 bytes, and has 5 MB for a moment. */
static void window(void)
{
   void* inherited = keep(4 * MB);
   for (int i = 0; i < 2; i++) {
      if (fork() != 0)
         continue;
      pthread_t thread;
      HEAPTHR_SET_TYPE(inherited, "Table");
      free(spike(9 * MB));
      void* early = keep(700);
      keep(500);
      HEAPTHR_SNAPSHOT("before");
      free(early);
      free(spike(5 * MB));
      keep(MB);
      pthread_create(&thread, NULL, helper, NULL);
      pthread_join(thread, NULL);
      HEAPTHR_SNAPSHOT("after");
      _exit(0);
   }
   reap();
}

/* A child has 6 MB when it runs this program anew, which keeps 1 MB. */
static void exec_child(void)
{
   keep(2 * MB);
   if (fork() == 0) {
      spike(6 * MB);
      execl(arguments[0], arguments[0], "leaf", (char*)NULL);
   }
   reap();
}

static void leaf(void)
{
   keep(MB);
}

/* A parent with 10 MB and two titled workers with 1 MB each, until standard input ends. */
static void serve(void)
{
   int ready[2];
   char byte;
   make_pipe(ready);
   keep(10 * MB);
   const int is_child = fork() == 0 || fork() == 0;
   if (is_child) {
      keep(MB);
      set_title("shop: worker");
   }
   await(ready);
   if (!is_child && write(1, "ready\n", 6) != 6)
      abort();
   while (read(0, &byte, 1) > 0) {
   }
   reap();
}

int main(int argc, char** argv)
{
   static const struct {
      const char* name;
      void (*run)(void);
   } scenarios[] = {{"prefork", prefork},  {"in_turn", in_turn},
                    {"daemon", daemonize}, {"shared_file", shared_file},
                    {"window", window},    {"exec_child", exec_child},
                    {"leaf", leaf},        {"serve", serve}};
   arguments = argv;
   for (size_t i = 0; argc == 2 && i < sizeof scenarios / sizeof *scenarios; i++) {
      if (strcmp(argv[1], scenarios[i].name) == 0) {
         scenarios[i].run();
         return 0;
      }
   }
   return 2;
}
