/* Threads on 16 KiB stacks allocate through two known paths, also from a signal handler, while the
 * main thread loads and unloads the libraries that it is given, in turn. Each unloading makes the
 * unwinder forget all that the other threads are in the middle of reading. Prints how many blocks
 * each path took. */
#include <assert.h>
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define STEP static __attribute__((noinline))

enum { N_THREADS = 4, N_LOADS = 60 };

static pthread_barrier_t started;
static atomic_bool done;
static atomic_long n_left, n_right, n_in_handler;
static _Thread_local volatile sig_atomic_t in_allocator;

STEP void take(size_t size)
{
   in_allocator = 1;
   free(malloc(size));
   in_allocator = 0;
}

STEP void left(int depth)
{
   depth ? left(depth - 1) : take(11);
}

STEP void right(int depth)
{
   depth ? right(depth - 1) : take(13);
}

static void handler(int signal)
{
   if (!in_allocator) {
      take(signal);
      n_in_handler++;
   }
}

static void* work(void* unused)
{
   sigset_t all;
   sigfillset(&all);
   pthread_barrier_wait(&started);
   for (int i = 0; !done; i++) {
      left(i % 7), n_left++;
      right(i % 5), n_right++;
   }
   pthread_sigmask(SIG_BLOCK, &all, NULL);
   return unused;
}

int main(int argc, char** argv)
{
   signal(SIGUSR1, handler);
   pthread_barrier_init(&started, NULL, N_THREADS + 1);
   pthread_attr_t small;
   pthread_attr_init(&small);
   pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN);
   pthread_t threads[N_THREADS];
   for (int i = 0; i < N_THREADS; i++)
      pthread_create(&threads[i], &small, work, NULL);
   pthread_barrier_wait(&started);
   for (int i = 0; i < N_LOADS; i++) {
      void* library = dlopen(argv[1 + i % (argc - 1)], RTLD_NOW);
      assert(library);
      ((void (*)(void))dlsym(library, "entry"))();
      dlclose(library);
      pthread_kill(threads[i % N_THREADS], SIGUSR1);
   }
   done = 1;
   for (int i = 0; i < N_THREADS; i++)
      pthread_join(threads[i], NULL);
   printf("%ld %ld %ld\n", n_left, n_right, n_in_handler);
}
