/* The ways in which a thread can start and end.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario.h"

#include <errno.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>

ALLOCATOR(keep)

static sem_t ready;

static void* keep_and_end(void* size)
{
   keep((size_t)size);
   sem_post(&ready);
   return NULL;
}

static void* keep_and_block(void* size)
{
   keep_and_end(size);
   for (;;)
      pause();
   return NULL;
}

static void* keep_and_spin(void* size)
{
   keep_and_end(size);
   for (;;)
      sched_yield();
   return NULL;
}

static pthread_t start_and_wait(void* (*function)(void*), size_t size)
{
   pthread_t thread = start(function, (void*)size);
   sem_wait(&ready);
   return thread;
}

static void detached_cancelled_running(void)
{
   pthread_detach(start_and_wait(keep_and_end, 200));
   pthread_t cancelled = start_and_wait(keep_and_block, 300);
   pthread_cancel(cancelled);
   CHECK(finish(cancelled) == PTHREAD_CANCELED);
   start_and_wait(keep_and_block, 400);
   start_and_wait(keep_and_spin, 500);
}

static void* outlive(void* main_thread)
{
   finish((pthread_t)main_thread);
   pthread_setname_np(pthread_self(), "survivor");
   return keep(200);
}

static void main_ends_first(void)
{
   keep(100);
   start(outlive, (void*)pthread_self());
   pthread_exit(NULL);
}

static void destroy(void* value)
{
   free(value);
   keep(200);
}

static void* set_key(void* unused)
{
   pthread_key_t key;
   pthread_key_create(&key, destroy);
   pthread_setspecific(key, keep(1000));
   return unused;
}

static void allocation_in_destructor(void)
{
   in_thread(set_key, NULL);
}

static int never_runs(void* unused)
{
   return unused != NULL;
}

static void failed_clone(void)
{
   static char stack[65536];
   /* The kernel refuses CLONE_THREAD without CLONE_SIGHAND. */
   int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_THREAD;
   CHECK(clone(never_runs, stack + sizeof stack, flags, NULL) == -1 && errno == EINVAL);
   in_thread(keep_and_end, (void*)200);
}

static void* print_lwp_and_keep(void* size)
{
   printf("%d\n", gettid());
   return keep((size_t)size);
}

/* Needs a pid namespace of its own, where it may choose the next LWP. */
static void reused_lwp(void)
{
   for (size_t size = 200; size <= 300; size += 100) {
      while (syscall(SYS_tgkill, getpid(), 501, 0) == 0)
         sched_yield();
      FILE* last_pid = fopen("/proc/sys/kernel/ns_last_pid", "w");
      CHECK(last_pid && fputs("500", last_pid) >= 0 && fclose(last_pid) == 0);
      in_thread(print_lwp_and_keep, (void*)size);
   }
}

static ucontext_t coroutine, host;

static void wander(void)
{
   void* block = keep(200);
   swapcontext(&coroutine, &host);
   free(block);
   keep(300);
   swapcontext(&coroutine, &host);
}

static void* resume(void* unused)
{
   swapcontext(&host, &coroutine);
   return unused;
}

static void coroutine_moves(void)
{
   static char stack[1 << 18];
   getcontext(&coroutine);
   coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
   makecontext(&coroutine, wander, 0);
   in_thread(resume, NULL);
   in_thread(resume, NULL);
}

static void too_many_at_once(void)
{
   for (int i = 0; i < 50; i++)
      start_and_wait(keep_and_block, 100);
}

static void two_kinds_of_short_threads(void)
{
   for (int i = 0; i < 20; i++) {
      in_thread(keep_and_end, (void*)10);
      in_thread(keep_and_end, (void*)1000);
   }
}

int main(int argc, char** argv)
{
   sem_init(&ready, 0, 0);
   SCENARIO(detached_cancelled_running);
   SCENARIO(main_ends_first);
   SCENARIO(allocation_in_destructor);
   SCENARIO(failed_clone);
   SCENARIO(reused_lwp);
   SCENARIO(coroutine_moves);
   SCENARIO(too_many_at_once);
   SCENARIO(two_kinds_of_short_threads);
   return 2;
}
