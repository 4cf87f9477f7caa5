/* Frames of every ordinary shape, on a thread's own stack.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "unwind.h"

#include <assert.h>
#include <pthread.h>
#include <setjmp.h>

typedef void Caller(void);

static char* floor_of_stack;

/* Whoever calls these two, `take` runs at the same stack pointer. */
FRAME void sink_by_alloca(void)
{
   char* room = __builtin_alloca((char*)__builtin_frame_address(0) - floor_of_stack);
   KEEP(room);
   take();
}

FRAME void sink_by_array(void)
{
   char room[(char*)__builtin_frame_address(0) - floor_of_stack];
   KEEP(room);
   take();
}

static Caller* sink;

FRAME void narrow(void)
{
   sink();
}

/* Its array covers the return address that `narrow` left behind, and doesn't disturb it. */
FRAME void wide(void)
{
   char untouched[1024];
   KEEP(untouched);
   sink();
}

FRAME void meet(Caller* chosen_sink)
{
   static Caller* volatile callers[] = {narrow, narrow, narrow, wide};
   char* first = NULL;
   sink = chosen_sink;
   floor_of_stack = (char*)__builtin_frame_address(0) - 8192;
   for (int i = 0; i < 4 * ROUNDS; i++) {
      callers[i % 4]();
      first = first ? first : frame_of_take;
      assert(frame_of_take == first);
   }
}

FRAME void realigned(void)
{
   _Alignas(128) char line[128];
   KEEP(line);
   take();
}

/* Here gcc keeps the caller's stack pointer in the frame, and describes it by an expression. */
FRAME void realigned_and_variable(int size)
{
   _Alignas(128) char line[128];
   char room[size];
   KEEP(line);
   KEEP(room);
   take();
}

FRAME void shifted(int size)
{
   char room[size];
   KEEP(room);
   realigned();
   realigned_and_variable(size);
}

FRAME void huge(void)
{
   char room[300000];
   KEEP(room);
   take();
}

static jmp_buf landing;

FRAME void jump(void)
{
   take();
   longjmp(landing, 1);
}

FRAME void land(void)
{
   if (setjmp(landing) == 0)
      jump();
   take();
}

FRAME void recurse(int levels)
{
   if (levels > 1)
      recurse(levels - 1);
   else
      take();
   KEEP(&levels);
}

FRAME void* work(void* unused)
{
   take();
   return unused;
}

int main(void)
{
   meet(sink_by_alloca);
   meet(sink_by_array);
   for (int i = 0; i < ROUNDS; i++) {
      shifted(16 + i % 8 * 16);
      huge();
      land();
      /* With `take` and `main`: 64 frames, 65, and far more. */
      recurse(62);
      recurse(63);
      recurse(1000);

      pthread_t thread;
      pthread_create(&thread, NULL, work, NULL);
      pthread_join(thread, NULL);
   }
   return 0;
}
