/* Correct programs that have hung or crashed under other profilers. A scenario that ends well has
 * kept 1000 bytes in `keep`, unless it says otherwise.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

ALLOCATOR(keep)
ALLOCATOR(take)

static char** arguments;
static atomic_bool is_over;

static void await_success(pid_t child)
{
   int status;
   CHECK(waitpid(child, &status, 0) == child && status == 0);
}

/* Each number below 2 to the `depth` gives another stack, which the unwinder has to learn. */
__attribute__((noinline)) static void take_by_path(unsigned path, int depth)
{
   if (depth == 0) {
      free(take(100));
   } else if (path & 1) {
      take_by_path(path / 2, depth - 1);
      __asm__ volatile("nop");
   } else {
      take_by_path(path / 2, depth - 1);
      __asm__ volatile("nop; nop");
   }
}

static void* churn(void* unused)
{
   for (unsigned path = 0; !is_over; path++) {
      take_by_path(path, 8);
      if (path % 64 == 0)
         usleep(100);
   }
   return unused;
}

/*--- Locks ---*/

static void* load_and_unload(void* unused)
{
   for (int i = 0; i < 50; i++) {
      void* library = dlopen(arguments[2], RTLD_NOW);
      CHECK(library);
      free(((void* (*)(size_t))dlsym(library, "library_take"))(10));
      CHECK(dlclose(library) == 0);
   }
   return unused;
}

/* Each child keeps 20 bytes. */
static void fork_among_threads(void)
{
   const pthread_t threads[] = {start(churn, NULL), start(churn, NULL)};
   for (unsigned i = 0; i < 8; i++) {
      const pid_t child = fork();
      if (child == 0) {
         take_by_path(i, 10);
         _exit(!keep(20));
      }
      await_success(child);
   }
   is_over = true;
   finish(threads[0]), finish(threads[1]);
   keep(1000);
}

/* It allocates under the thread's lock, and in the main thread it reads a file. */
static void* ask_for_stack(void* unused)
{
   pthread_attr_t attributes;
   CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
   pthread_attr_destroy(&attributes);
   keep(500);
   return unused;
}

static void first_allocation_under_thread_lock(void)
{
   in_thread(ask_for_stack, ask_for_stack(NULL));
}

static void* take_in_new_stack(void* unused)
{
   take_by_path(5, 3);
   return unused;
}

/* The loader's lock is held, while another thread makes its first allocation. */
static int await_thread(struct dl_phdr_info* object, size_t size, void* unused)
{
   in_thread(take_in_new_stack, unused);
   return object && size && keep(1000);
}

static void* trace_back(void* unused)
{
   for (void* ips[16]; !is_over; usleep(100))
      free(backtrace_symbols(ips, backtrace(ips, 16)));
   return unused;
}

static void loader_and_unwinder_locks(void)
{
   dl_iterate_phdr(await_thread, NULL);
   const pthread_t threads[] = {start(churn, NULL), start(trace_back, NULL)};
   const pthread_t loader = start(load_and_unload, NULL);
   load_and_unload(NULL);
   finish(loader);
   is_over = true;
   finish(threads[0]), finish(threads[1]);
}

/*--- Libraries ---*/

static void* call_library(int flags)
{
   void* library = dlopen(arguments[2], flags);
   CHECK(library);
   free(((void* (*)(size_t))dlsym(library, "library_take"))(10));
   keep(1000);
   return library;
}

static void load_library(void)
{
   call_library(RTLD_NOW);
}

/* Blocks go both ways between the program and a library that binds to libc's malloc directly. */
static void deep_binding(void)
{
   void* library = call_library(RTLD_LAZY | RTLD_DEEPBIND);
   ((void (*)(void*))dlsym(library, "library_free"))(take(300));
   CHECK(((void* (*)(size_t))dlsym(library, "library_take"))(7000));
}

/* Only libc knows the size of the library's blocks, and only libc can free them. */
static void two_allocators(void)
{
   void* library = dlopen(arguments[2], RTLD_NOW | RTLD_DEEPBIND);
   void* (*library_take)(size_t) = dlsym(library, "library_take");
   size_t (*usable_size)(void*) = dlsym(library, "malloc_usable_size");
   void* (*resize)(void*, size_t) = dlsym(library, "library_resize");
   ((void (*)(void*))dlsym(library, "library_free"))(resize(library_take(10), 500));
   CHECK(usable_size(library_take(7000)) == 7000);
}

/*--- Stacks ---*/

enum { MARK = 0xA5, STACK_szB = 1 << 16 };

static void* allocate_first(void* unused)
{
   keep(1000);
   return unused;
}

/* Prints how many bytes of its stack a thread's first allocation takes. */
static void* measure_first(void* bottom)
{
   const unsigned char *lowest = bottom, *here = __builtin_frame_address(0);
   allocate_first(NULL);
   while (*lowest == MARK)
      lowest++;
   return (void*)(here - lowest);
}

static void stack_of_first_allocation(void)
{
   pthread_t thread;
   pthread_attr_t attributes;
   static _Alignas(4096) unsigned char stack[4 * STACK_szB];
   memset(stack, MARK, sizeof stack);
   pthread_attr_init(&attributes);
   pthread_attr_setstack(&attributes, stack, sizeof stack);
   CHECK(pthread_create(&thread, &attributes, measure_first, stack) == 0);
   printf("%zu\n", (size_t)finish(thread));
}

static void keep_in_handler(int signal)
{
   keep(signal ? 1000 : 0);
}

static void* raise_signal(void* unused)
{
   raise(SIGUSR1);
   return unused;
}

static void handler_on_smallest_stack(void)
{
   pthread_t thread;
   pthread_attr_t attributes;
   signal(SIGUSR1, keep_in_handler);
   pthread_attr_init(&attributes);
   pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
   CHECK(pthread_create(&thread, &attributes, raise_signal, NULL) == 0);
   finish(thread);
}

/*--- Cancellation ---*/

/* No allocator call is a point of cancellation, not even when it has to wait for the collector. */
static void* work_while_cancelled(void* is_done)
{
   pthread_cancel(pthread_self());
   for (unsigned path = 0; path < 200000; path++)
      take_by_path(path, 4);
   CHECK(munmap(mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1) == 0);
   const pid_t child = fork();
   if (child == 0)
      _exit(!keep(20));
   keep(1000);
   *(pid_t*)is_done = child;
   pthread_testcancel();
   return NULL;
}

static void cancellation(void)
{
   pid_t child = 0;
   CHECK(in_thread(work_while_cancelled, &child) == PTHREAD_CANCELED && child > 0);
   await_success(child);
}

static void exit_while_cancelled(void)
{
   keep(1000);
   pthread_cancel(pthread_self());
   _exit(0);
}

/*--- The process's state ---*/

static void errno_is_kept(void)
{
   for (unsigned path = 0; path < 200000; path++) {
      errno = EDOM;
      take_by_path(path, 6);
      CHECK(errno == EDOM);
   }
   keep(1000);
}

/* Then a file of the program's takes each low number, and must get nothing but its own byte. */
static void close_every_descriptor(void)
{
   for (int fd = 0; fd < 1024; fd++)
      close(fd);
   for (int fd = 0; fd < 16; fd++)
      CHECK(open("own", O_WRONLY | O_CREAT | O_APPEND, 0600) == fd);
   const pid_t child = fork();
   if (child == 0)
      _exit(!keep(20) || dup(0) != 16);
   await_success(child);
   in_thread(allocate_first, NULL);
   CHECK(write(2, "x", 1) == 1 && dup(0) == 16);
}

#define ALLOW(name) \
   BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)

/* Its frame lies far below all that the stack has held. */
__attribute__((noinline)) static void keep_far_down(void)
{
   volatile char room[1 << 18];
   room[0] = 0;
   keep(1000 + room[0]);
}

/* As a sandbox does, it allows only what it needs itself. It sends several rings' worth. */
static void narrowest_filter(void)
{
   struct sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)), ALLOW(brk),
      ALLOW(exit_group), BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS)};
   free(take(100));
   CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
   CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
               &(struct sock_fprog){sizeof steps / sizeof *steps, steps}) == 0);
   for (unsigned path = 0; path < 300000; path++)
      take_by_path(path, 4);
   keep_far_down();
}

/* It also forbids the instruction that reads the clock. */
static void strict_mode(void)
{
   free(take(100));
   CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
   for (unsigned path = 0; path < 300000; path++)
      take_by_path(path, 4);
   keep_far_down();
   syscall(SYS_exit, 0);
}

/*--- In the middle of an event ---*/

static void* count_and_keep(void* counter)
{
   for (; !is_over; ++*(atomic_ulong*)counter)
      keep(8);
   return NULL;
}

/* Threads keep blocks, and count them in a file once the calls have returned, until it is killed.
 */
static void keep_until_killed(void)
{
   const int fd = open("count", O_RDWR);
   atomic_ulong* counter = mmap(NULL, sizeof *counter, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
   CHECK(counter != MAP_FAILED);
   for (int i = 0; i < 8; i++)
      start(count_and_keep, counter);
   while (*counter < 100000)
      usleep(100);
   raise(SIGKILL);
}

/* Another thread stops the process at any instruction of this one's. */
static void* stop_again_and_again(void* unused)
{
   for (int i = 0; i < 3; i++) {
      usleep(10000);
      kill(getpid(), SIGSTOP);
   }
   is_over = true;
   return unused;
}

static void stop_in_events(void)
{
   unsigned long count = 0;
   const pthread_t stopper = start(stop_again_and_again, NULL);
   for (; !is_over; count++)
      free(take(100));
   finish(stopper);
   keep(1000);
   printf("%lu\n", count);
}

int main(int argc, char** argv)
{
   arguments = argv;
   SCENARIO(fork_among_threads);
   SCENARIO(first_allocation_under_thread_lock);
   SCENARIO(loader_and_unwinder_locks);
   SCENARIO(load_library);
   SCENARIO(deep_binding);
   SCENARIO(two_allocators);
   SCENARIO(stack_of_first_allocation);
   SCENARIO(handler_on_smallest_stack);
   SCENARIO(cancellation);
   SCENARIO(exit_while_cancelled);
   SCENARIO(errno_is_kept);
   SCENARIO(close_every_descriptor);
   SCENARIO(narrowest_filter);
   SCENARIO(strict_mode);
   SCENARIO(keep_until_killed);
   SCENARIO(stop_in_events);
   return 2;
}
