/* Leaves the allocator holding memory that the program has freed, and prints the kernel's figure
 * for the resident set as "WHEN BYTES", at the snapshots `full` and `freed`.
 *
 *    fragments SCENE [trim] [together]
 *
 * `trim` asks the allocator for its free pages. `together` allocates the survivors before the rest.
 */
#include "heapthr.h"

#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define NOINLINE __attribute__((noinline))

int mallctl(const char*, void*, size_t*, void*, size_t) __attribute__((weak));

static char** words;

static int is_given(const char* word)
{
   for (char** each = words; *each; each++)
      if (strcmp(*each, word) == 0)
         return 1;
   return 0;
}

static void mark(const char* name)
{
   size_t kib = 0;
   char line[256];
   FILE* file = fopen("/proc/thread-self/smaps_rollup", "r");
   while (fgets(line, sizeof line, file) && sscanf(line, "Rss: %zu", &kib) != 1)
      ;
   fclose(file);
   printf("%s %zu\n", name, kib << 10);
   fflush(stdout);
   HEAPTHR_SNAPSHOT(name);
}

static void finish(void)
{
   if (is_given("trim") && mallctl)
      mallctl("arena.4096.purge", NULL, NULL, NULL, 0);
   else if (is_given("trim"))
      malloc_trim(0);
   mark("freed");
   if (is_given("wait"))
      getchar();
   if (is_given("kill"))
      raise(SIGKILL);
}

static NOINLINE void* scratch(size_t size)
{
   return memset(malloc(size), 1, size);
}

static NOINLINE void* pin_session(size_t size)
{
   return memset(malloc(size), 2, size);
}

/* Each survivor follows `spacing` blocks that will be freed. */
static void** interleave(size_t size, size_t survivors, size_t spacing)
{
   void** blocks = calloc(survivors * spacing + 1, sizeof *blocks);
   const int together = is_given("together");
   for (size_t i = 0; together && i < survivors; i++)
      pin_session(size);
   for (size_t i = 0; i < survivors * spacing; i++) {
      blocks[i] = scratch(size);
      if (!together && i % spacing == spacing - 1)
         pin_session(size);
   }
   return blocks;
}

static void free_all(void** blocks)
{
   for (void** each = blocks; *each; each++)
      free(*each);
   free(blocks);
}

/*--- Threads that take turns, and stay, so that each has an arena of its own ---*/

static pthread_barrier_t all;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

static void* pin_arena(void* unused)
{
   pthread_mutex_lock(&turn);
   free_all(interleave(4000, 500, 9));
   pthread_mutex_unlock(&turn);
   pthread_barrier_wait(&all);
   pthread_barrier_wait(&all);
   return unused;
}

/* Freeing a mapped block raises glibc's threshold for shrinking a heap to twice its size. */
static void* leave_top(void* unused)
{
   pthread_mutex_lock(&turn);
   free(scratch(16 * MIB));
   free(scratch(12 * MIB));
   pthread_mutex_unlock(&turn);
   pthread_barrier_wait(&all);
   pthread_barrier_wait(&all);
   return unused;
}

/* One thread alone leaves holes that its later, larger blocks don't fit in. */
static void* outgrow_holes(void* unused)
{
   static int is_taken;
   if (!__atomic_exchange_n(&is_taken, 1, __ATOMIC_SEQ_CST)) {
      free_all(interleave(400, 4000, 9));
      free_all(interleave(4000, 400, 9));
   }
   pthread_barrier_wait(&all);
   pthread_barrier_wait(&all);
   return unused;
}

static void in_four_threads(void* (*work)(void*))
{
   pthread_t threads[4];
   pthread_barrier_init(&all, NULL, 5);
   for (int i = 0; i < 4; i++)
      pthread_create(&threads[i], NULL, work, NULL);
   pthread_barrier_wait(&all);
   finish();
   pthread_barrier_wait(&all);
   for (int i = 0; i < 4; i++)
      pthread_join(threads[i], NULL);
}

/*--- A known amount of each part ---*/

static char globals[3 * MIB];

static void* map(size_t size, int flags, int fd)
{
   return mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);
}

static void* use_stack(void* unused)
{
   char frame[5 * MIB];
   memset(frame, 1, sizeof frame);
   __asm__ volatile("" : : "r"(frame) : "memory");
   finish();
   return unused;
}

static void read_all(const volatile char* bytes, size_t size)
{
   for (size_t i = 0; i < size; i += 4096)
      (void)bytes[i];
}

static void each_part(void)
{
   mark("empty");
   memset(globals, 1, sizeof globals);
   __asm__ volatile("" : : "r"(globals) : "memory");
   char* block = malloc(256 * MIB);
   memset(block, 1, 8 * MIB);
   read_all(block + 128 * MIB, 16 * MIB); /* these become the kernel's page of zeros */
   memset(map(256 * MIB, MAP_PRIVATE | MAP_ANONYMOUS, -1), 1, 12 * MIB);
   memset(map(7 * MIB, MAP_SHARED | MAP_ANONYMOUS, -1), 1, 7 * MIB);
   FILE* file = fopen("data", "w+");
   fwrite(block, 1, 6 * MIB, file);
   fflush(file);
   read_all(map(6 * MIB, MAP_PRIVATE, fileno(file)), 6 * MIB);
   pthread_t thread;
   pthread_attr_t attributes;
   pthread_attr_init(&attributes);
   pthread_attr_setstacksize(&attributes, 8 * MIB);
   pthread_create(&thread, &attributes, use_stack, NULL);
   pthread_join(thread, NULL);
   mark("again");
}

static void* outlive_main(void* main_thread)
{
   pthread_join((pthread_t)main_thread, NULL);
   free_all(interleave(4000, 1000, 9));
   finish();
   exit(0);
}

int main(int count, char** arguments)
{
   (void)count;
   words = arguments + 1;
   if (is_given("late")) {
      char line[16];
      puts("ready");
      fflush(stdout);
      if (!fgets(line, sizeof line, stdin))
         return 1;
   }
   if (is_given("arenas")) {
      in_four_threads(pin_arena);
   } else if (is_given("tops")) {
      in_four_threads(leave_top);
   } else if (is_given("holes")) {
      in_four_threads(outgrow_holes);
   } else if (is_given("parts")) {
      each_part();
   } else if (is_given("outlive")) {
      pthread_t thread;
      pthread_create(&thread, NULL, outlive_main, (void*)pthread_self());
      pthread_exit(NULL);
   } else {
      /* Small blocks leave gaps in every page. Sparse ones leave whole pages too. */
      void** blocks = is_given("small") ? interleave(200, 20000, 9) : interleave(600, 2000, 39);
      mark("full");
      if (!is_given("keep"))
         free_all(blocks);
      if (is_given("fork") && fork() > 0)
         return wait(NULL) < 0;
      finish();
   }
}
