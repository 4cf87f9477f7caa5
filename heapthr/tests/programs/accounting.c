/* One scenario for each accounting rule.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario.h"

#include <sys/prctl.h>

ALLOCATOR(take)
ALLOCATOR(keep)

static void* hold_for_a_while(void* size)
{
   free(take((size_t)size));
   return NULL;
}

static void peaks_at_different_times(void)
{
   in_thread(hold_for_a_while, (void*)10000000);
   in_thread(hold_for_a_while, (void*)6000000);
}

static void peak_is_the_first_maximum(void)
{
   free(take(1000000));
   keep(1000000);
}

static void* queue[1000];

static void* produce(void* unused)
{
   for (int i = 0; i < 1000; i++)
      queue[i] = take(100);
   return unused;
}

static void* consume(void* unused)
{
   for (int i = 0; i < 1000; i++)
      free(queue[i]);
   return unused;
}

static void handoff_to_consumer(void)
{
   in_thread(produce, NULL);
   in_thread(consume, NULL);
}

static void* leave_two_blocks(void* size)
{
   keep(300);
   return take((size_t)size);
}

static void free_after_owner_exits(void)
{
   free(in_thread(leave_two_blocks, (void*)5000));
}

static void* grow(void* block)
{
   void* volatile grown = realloc(block, 3000000);
   return grown;
}

static void realloc_from_another_thread(void)
{
   in_thread(grow, in_thread(leave_two_blocks, (void*)2000000));
}

static void* keep_by_number(void* number)
{
   return keep((size_t)number);
}

static void threads_one_after_another(void)
{
   for (size_t number = 2; number <= 1001; number++)
      in_thread(keep_by_number, (void*)number);
}

static pthread_barrier_t barrier;

static void* print_lwp(void* label)
{
   printf("%s %d\n", (const char*)label, gettid());
   return NULL;
}

static void* wait_to_be_named(void* label)
{
   pthread_barrier_wait(&barrier);
   return print_lwp(label);
}

static void name_another(const char* name, const char* label)
{
   pthread_t thread = start(wait_to_be_named, (void*)label);
   CHECK(pthread_setname_np(thread, name) == 0);
   pthread_barrier_wait(&barrier);
   finish(thread);
}

static void* name_self(void* label)
{
   prctl(PR_SET_NAME, "first name");
   prctl(PR_SET_NAME, "by itself");
   print_lwp(label);
   in_thread(print_lwp, "3");
   name_another("by itself", "4");
   return NULL;
}

static void names(void)
{
   pthread_barrier_init(&barrier, NULL, 2);
   print_lwp("1");
   in_thread(name_self, "2");
   name_another("by another", "5");
}

static void* wait_in_silence(void* unused)
{
   pthread_barrier_wait(&barrier);
   return unused;
}

/* Each thread gets the name that it has inherited, often before its first instruction. */
static void named_at_birth(void)
{
   pthread_barrier_init(&barrier, NULL, 2);
   prctl(PR_SET_NAME, "family");
   for (int i = 0; i < 300; i++) {
      pthread_t thread = start(wait_in_silence, NULL);
      CHECK(pthread_setname_np(thread, "family") == 0);
      pthread_barrier_wait(&barrier);
      finish(thread);
   }
}

static void more_than_32_bits(void)
{
   for (int i = 0; i < 5; i++)
      free(take(1 << 30));
}

ALLOCATOR(take_briefly)

static void* free_it(void* block)
{
   free(block);
   return NULL;
}

static void temporaries(void)
{
   for (int i = 0; i < 7; i++) {
      void* outer = take(10);
      free(take_briefly(20));
      free(outer);
   }
   void* older = take(10);
   void* last = take_briefly(20);
   free(older);
   free(last);
   in_thread(free_it, take(10));
}

static void brief_spike(void)
{
   keep(1000);
   usleep(300000);
   in_thread(hold_for_a_while, (void*)50000000);
   usleep(700000);
}

int main(int argc, char** argv)
{
   SCENARIO(peaks_at_different_times);
   SCENARIO(peak_is_the_first_maximum);
   SCENARIO(handoff_to_consumer);
   SCENARIO(free_after_owner_exits);
   SCENARIO(realloc_from_another_thread);
   SCENARIO(threads_one_after_another);
   SCENARIO(names);
   SCENARIO(named_at_birth);
   SCENARIO(more_than_32_bits);
   SCENARIO(temporaries);
   SCENARIO(brief_spike);
   return 2;
}
