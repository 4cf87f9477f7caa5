/* A tool has no timer: it runs only when the program does. So the last thread to stop running
 * writes a checkpoint first, if the heap has grown.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "tool/hooks/idle.h"

#include "engine/model/settings.h"
#include "engine/model/threads.h"
#include "engine/store/checkpoints.h"
#include "engine/track/track.h"
#include "tool/hooks/blocking_syscalls.h"
#include "tool/host/clock.h"

#include "pub_tool_libcbase.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_threadstate.h"
#include "pub_tool_vkiscnums.h"

enum { LEAST_IDLE_US = 100000 }; /* shorter waits add up to this */

typedef struct {
   Bool in_call;     /* in one that may wait */
   UInt futex_value; /* that it sleeps on, if the call is futex. A joiner's is the other's LWP */
} Thread;

static Thread* threads; /* by ThreadId */
static ThreadId highest_tid;
static UInt last_ended_lwp;
static uint64_t waited_us;

void ht_idle_init(void)
{
   threads = ht_alloc("ht.idle", VG_N_THREADS * sizeof *threads);
}

static void write_checkpoint(void)
{
   waited_us = 0;
   ht_clock_tell();
   ht_track_checkpoint();
}

static Bool is_other(ThreadId other, ThreadId tid)
{
   return other != tid && ht_threads[other].record != NULL;
}

static Bool others_are_in_calls(ThreadId tid)
{
   for (ThreadId other = 1; other < VG_N_THREADS; other++)
      if (is_other(other, tid) && !threads[other].in_call)
         return False;
   return True;
}

/* A thread that has woken will run, and then faces the same question. */
static Bool another_has_woken(ThreadId tid)
{
   uint64_t patience_us = VG_MIN(ht_checkpoints_expected_cost_us(), LEAST_IDLE_US);
   for (ThreadId other = 1; other <= highest_tid; other++)
      if (is_other(other, tid) && ht_lwp_has_woken(ht_threads[other].lwp, &patience_us))
         return True;
   return False;
}

void ht_idle_before_syscall(ThreadId tid, UInt number, const UWord* args)
{
   threads[tid] =
      (Thread){ht_clo.checkpoints && ht_call_may_wait(number) && !ht_call_only_wakes(number, args),
               number == __NR_futex ? (UInt)args[2] : 0};
   if (!threads[tid].in_call)
      return;
   highest_tid = VG_MAX(highest_tid, tid);
   /* A join of a thread that has ended lasts only until the kernel has caught up. */
   const Bool joins_ended = last_ended_lwp && threads[tid].futex_value == last_ended_lwp;
   if (joins_ended || !ht_checkpoints_heap_has_grown() || !others_are_in_calls(tid))
      return;
   const uint64_t wait_us = ht_call_wait_us(number, args);
   if (wait_us == 0)
      return;
   waited_us += VG_MIN(wait_us, LEAST_IDLE_US);
   if (waited_us >= LEAST_IDLE_US && !another_has_woken(tid))
      write_checkpoint();
}

void ht_idle_after_syscall(ThreadId tid)
{
   threads[tid].in_call = False;
}

void ht_idle_thread_ended(ThreadId tid)
{
   threads[tid].in_call = False;
   last_ended_lwp = (UInt)VG_(gettid)();
   if (!ht_clo.checkpoints || !ht_checkpoints_heap_has_grown() || !others_are_in_calls(tid))
      return;
   /* The kernel wakes a joiner only once this thread is gone, so it looks asleep. */
   for (ThreadId other = 1; other <= highest_tid; other++)
      if (is_other(other, tid) && threads[other].futex_value == last_ended_lwp)
         return;
   if (!another_has_woken(tid))
      write_checkpoint();
}

void ht_idle_after_fork(void)
{
   VG_(memset)(threads, 0, VG_N_THREADS * sizeof *threads);
   waited_us = 0;
}
