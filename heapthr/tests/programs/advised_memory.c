/* Memory that the program has advised or protected, where the core's map of it says nothing.
 * Status 77 means that the kernel has no guard pages.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario.h"

#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#define PAGE 4096
#define INSTALL_GUARD 102
#define STACK_SIZE (64 * PAGE)

ALLOCATOR(take)
ALLOCATOR(in_dead_frame)

static void* volatile kept[16];

static char* map(size_t size)
{
   char* pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
   CHECK(pages != MAP_FAILED);
   return pages;
}

static void advise(char* page, int advice)
{
   if (madvise(page, PAGE, advice) != 0)
      _exit(77);
}

/* Six areas, in each of which 100 bytes are kept from the page after the advised one. */
__attribute__((noinline)) static void fill_areas(int advice)
{
   int n_kept = 0;
   for (size_t size = 3 * PAGE; size <= 300 * PAGE; size *= 10) {
      char* areas[] = {map(size), aligned_alloc(PAGE, size)};
      for (int i = 0; i < 2; i++) {
         kept[n_kept++] = memset(areas[i], 0, size);
         *(void**)(areas[i] + 2 * PAGE) = take(100);
         advise(areas[i] + PAGE, advice);
      }
   }
}

static void guard_pages(void)
{
   fill_areas(INSTALL_GUARD);
}

/* With the signal blocked, the core gives up its handler before the search. */
static void guard_pages_and_a_crash(void)
{
   sigset_t all;
   fill_areas(INSTALL_GUARD);
   sigfillset(&all);
   sigprocmask(SIG_BLOCK, &all, NULL);
   *(volatile char*)kept[15] = 0;
}

static void left_out_of_a_fork(void)
{
   int status = 0;
   fill_areas(MADV_DONTFORK);
   if (fork() > 0)
      CHECK(wait(&status) > 0 && status == 0);
}

static sem_t ready;

__attribute__((noinline)) static void lose_deep_down(void)
{
   void* volatile frame[1024];
   frame[0] = in_dead_frame(1000);
   CHECK(frame[0]);
}

static void* lose_and_stay(void* unused)
{
   void* volatile on_stack = take(100);
   lose_deep_down();
   free(malloc(1));
   sem_post(&ready);
   while (on_stack)
      pause();
   return unused;
}

/* Three threads, on the C library's stacks if `stacks` is null. */
static void start_threads(char* stacks)
{
   sem_init(&ready, 0, 0);
   for (int i = 0; i < 3; i++) {
      pthread_t thread;
      pthread_attr_t attributes;
      pthread_attr_init(&attributes);
      if (stacks) {
         advise(stacks + i * STACK_SIZE, INSTALL_GUARD);
         pthread_attr_setstack(&attributes, stacks + i * STACK_SIZE + PAGE, STACK_SIZE - PAGE);
      }
      CHECK(pthread_create(&thread, &attributes, lose_and_stay, NULL) == 0);
      sem_wait(&ready);
   }
}

static void library_stacks(void)
{
   start_threads(NULL);
}

static void stacks_with_guard_pages(void)
{
   start_threads(map(3 * STACK_SIZE));
}

/* Each block is given up with its second page altered. The next one of its size gets its place. */
static void reuse(int (*alter)(void*, size_t, int), int how)
{
   for (size_t size = 4 * PAGE; size <= 400 * PAGE; size *= 10) {
      kept[0] = aligned_alloc(PAGE, size); /* keeps a slab in use */
      char* block = aligned_alloc(PAGE, size);
      const size_t address = (size_t)block;
      if (alter(block + PAGE, PAGE, how) != 0)
         _exit(77);
      free(block);
      block = memset(aligned_alloc(PAGE, size), 1, size);
      CHECK((size_t)block == address);
      int status;
      if (fork() == 0)
         execl("/bin/sh", "sh", "-c", block[PAGE] == 1 ? "true" : "false", NULL);
      CHECK(wait(&status) > 0 && status == 0);
      /* Valgrind itself checks a path before it reads it. */
      CHECK(chdir(strcpy(block + PAGE, ".")) == 0);
   }
}

static void reuse_after_guard(void)
{
   reuse(madvise, INSTALL_GUARD);
}

static void reuse_after_other_changes(void)
{
   reuse(madvise, MADV_DONTFORK);
   reuse(madvise, MADV_WIPEONFORK);
   reuse(mprotect, PROT_NONE);
}

int main(int argc, char** argv)
{
   SCENARIO(guard_pages);
   SCENARIO(guard_pages_and_a_crash);
   SCENARIO(left_out_of_a_fork);
   SCENARIO(library_stacks);
   SCENARIO(stacks_with_guard_pages);
   SCENARIO(reuse_after_guard);
   SCENARIO(reuse_after_other_changes);
   return 2;
}
