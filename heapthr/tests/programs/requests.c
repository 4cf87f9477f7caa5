/* The requests of heapthr.h, used well and badly.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario.h"

#include "heapthr.h"
#include "memcheck.h"

#include <stdint.h>
#include <sys/mman.h>

ALLOCATOR(counted)
ALLOCATOR(uncounted)
ALLOCATOR(typed)
ALLOCATOR(chunk_of)

static void* hold(void* unused)
{
   (void)unused;
   HEAPTHR_THREAD_NAME("a name of more than fifteen characters");
   CHECK(pthread_setname_np(pthread_self(), "short") == 0);
   CHECK(HEAPTHR_THREAD_LIVE_BYTES == 0);
   void* freed = counted(300);
   void* kept = counted(50);
   CHECK(HEAPTHR_THREAD_LIVE_BYTES == 350);
   free(freed);
   CHECK(HEAPTHR_THREAD_LIVE_BYTES == 50);
   return kept;
}

static void windows(void)
{
   void* early = counted(1000);
   HEAPTHR_SNAPSHOT("load");
   free(early);
   in_thread(hold, NULL);
   HEAPTHR_SNAPSHOT("load");
   HEAPTHR_SET_TYPE(typed(24), "Node");
   typed(24);
   char* chunk = chunk_of(100);
   VALGRIND_MALLOCLIKE_BLOCK(chunk + 16, 30, 0, 0);
   HEAPTHR_SET_TYPE(chunk + 16, "Piece");
   HEAPTHR_SET_TYPE(chunk, "Chunk");
   HEAPTHR_WRITE;
   CHECK(link("profile", "requested") == 0);
}

static pthread_barrier_t turn;

static void* follow(void* unused)
{
   uncounted(1);
   pthread_barrier_wait(&turn);
   pthread_barrier_wait(&turn);
   counted(20);
   return unused;
}

__attribute__((noipa)) static void toggled(int stop)
{
   counted(4000);
   if (stop) {
      HEAPTHR_STOP;
      uncounted(1);
   }
}

static void part(void)
{
   void* before = uncounted(1);
   pthread_barrier_init(&turn, NULL, 2);
   pthread_t follower = start(follow, NULL);
   pthread_barrier_wait(&turn);
   HEAPTHR_START;
   pthread_barrier_wait(&turn);
   finish(follower);
   free(before);
   toggled(0);
   void* during = counted(300);
   toggled(1);
   uncounted(1);
   free(during);
   toggled(0);
   uncounted(1);
}

static void bad_arguments(void)
{
   const size_t page = (size_t)sysconf(_SC_PAGESIZE);
   char* pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
   CHECK(mprotect(pages + page, page, PROT_NONE) == 0);
   memset(pages, 'x', page);
   char* past_end_of_file = mmap(NULL, page, PROT_READ, MAP_SHARED, fileno(tmpfile()), 0);
   CHECK(past_end_of_file != MAP_FAILED);

   char* block = typed(24);
   const char* bad[] = {NULL, (char*)1, (char*)UINTPTR_MAX, pages + page, past_end_of_file, ""};
   for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
      HEAPTHR_SNAPSHOT(bad[i]);
      HEAPTHR_THREAD_NAME(bad[i]);
      HEAPTHR_SET_TYPE(block, bad[i]);
      HEAPTHR_SET_TYPE(bad[i], "Node");
      VALGRIND_DO_CLIENT_REQUEST_STMT(VG_USERREQ__COUNT_LEAKS, bad[i], bad[i], bad[i], bad[i], 0);
   }
   HEAPTHR_SNAPSHOT(pages + page - 3);
   HEAPTHR_SNAPSHOT(pages);
}

static void* lose(void* unused)
{
   counted(700);
   return unused;
}

static void searches(void)
{
   unsigned long lost, possibly, reachable, suppressed;
   in_thread(lose, NULL);
   HEAPTHR_LEAK_CHECK;
   HEAPTHR_LEAK_CHECK_NAMED("second");
   VALGRIND_DO_QUICK_LEAK_CHECK;
   VALGRIND_COUNT_LEAKS(lost, possibly, reachable, suppressed);
   printf("%lu bytes", lost + suppressed);
   VALGRIND_COUNT_LEAK_BLOCKS(lost, possibly, reachable, suppressed);
   printf(" in %lu\n", lost + suppressed);
   (void)possibly, (void)reachable;
}

int main(int argc, char** argv)
{
   SCENARIO(windows);
   SCENARIO(part);
   SCENARIO(bad_arguments);
   SCENARIO(searches);
   return 2;
}
