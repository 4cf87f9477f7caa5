/* A tool has no timer: it runs only when the program does. So the last thread to stop running
 * writes a checkpoint first, if the heap has changed.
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
enum { N_RECENT = 8, WRITE_US_PER_LOOK = 100 };

typedef struct {
   Bool in_call;     /* in one that may wait */
   UInt futex_value; /* that it sleeps on, if the call is futex. A joiner's is the other's LWP */
} Thread;

static Thread* threads;           /* by ThreadId */
static ThreadId recent[N_RECENT]; /* a ring of the last ones that made such a call */
static UInt n_recent;
static UInt last_ended_lwp;
static uint64_t waited_us;

/* The threads that a futex call has woken, less those that have run since. A sleeper may return
 * before its waker does, or be woken from elsewhere, so `owed` can be too low, but never too high.
 */
static struct Wakes {
   Word owed, under_way;
} wakes;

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

static Bool is_running(ThreadId other, ThreadId tid)
{
   return is_other(other, tid) && !threads[other].in_call;
}

/* The thread that was running last time most likely still is. */
static Bool others_are_in_calls(ThreadId tid)
{
   static ThreadId running = 1;
   if (wakes.owed > 0 || is_running(running, tid))
      return False;
   for (UInt i = 0; i < N_RECENT; i++)
      if (is_running(recent[i], tid))
         return False;
   for (ThreadId other = 1; other < ht_slot_end; other++)
      if (is_running(other, tid)) {
         running = other;
         return False;
      }
   return True;
}

static Bool is_recent(ThreadId tid)
{
   for (UInt i = 0; i < N_RECENT; i++)
      if (recent[i] == tid)
         return True;
   return False;
}

/* A thread that has woken will run, and can write the checkpoint when it waits in turn. Each look
 * reads /proc, so the search ends when it has cost a part of the write that it could save. */
static Bool another_has_woken(ThreadId tid)
{
   const uint64_t cost_us = ht_checkpoints_expected_cost_us();
   uint64_t patience_us = VG_MIN(cost_us, LEAST_IDLE_US), n_looks = cost_us / WRITE_US_PER_LOOK;
   for (UInt i = 1; i <= N_RECENT; i++) {
      const ThreadId other = recent[(n_recent - i) % N_RECENT];
      if (is_other(other, tid) && ht_lwp_has_woken(ht_threads[other].lwp, &patience_us))
         return True;
   }
   for (ThreadId other = 1; other < ht_slot_end && n_looks > 0; other++) {
      if (!is_other(other, tid) || is_recent(other))
         continue;
      if (ht_lwp_has_woken(ht_threads[other].lwp, &patience_us))
         return True;
      n_looks--;
   }
   return False;
}

void ht_idle_before_syscall(ThreadId tid, UInt number, const UWord* args)
{
   threads[tid] =
      (Thread){ht_clo.checkpoints && ht_call_may_wait(number) && !ht_call_only_wakes(number, args),
               number == __NR_futex ? (UInt)args[2] : 0};
   wakes.under_way += ht_call_wakes_own_threads(number, args);
   if (!threads[tid].in_call)
      return;
   if (!is_recent(tid))
      recent[n_recent++ % N_RECENT] = tid;
   /* A join of a thread that has ended lasts only until the kernel has caught up. */
   const Bool joins_ended = last_ended_lwp && threads[tid].futex_value == last_ended_lwp;
   if (joins_ended || !ht_checkpoint_is_due_before_idle() || !others_are_in_calls(tid))
      return;
   const uint64_t wait_us = ht_call_wait_us(number, args);
   if (wait_us == 0 || (wait_us == HT_PERHAPS && !ht_checkpoint_is_due_in_doubt()))
      return;
   waited_us += VG_MIN(wait_us, LEAST_IDLE_US);
   if (waited_us >= LEAST_IDLE_US && !another_has_woken(tid))
      write_checkpoint();
}

void ht_idle_after_syscall(ThreadId tid, UInt number, const UWord* args, SysRes result)
{
   threads[tid].in_call = False;
   if (ht_call_wakes_own_threads(number, args)) {
      wakes.under_way--;
      wakes.owed += sr_isError(result) ? 0 : (Word)sr_Res(result);
   } else if (!sr_isError(result) && ht_call_sleeps_on_futex(number, args)) {
      wakes.owed--;
   }
   if (wakes.under_way <= 0)
      wakes = (struct Wakes){.owed = VG_MAX(wakes.owed, 0)};
}

void ht_idle_thread_ended(ThreadId tid)
{
   threads[tid].in_call = False;
   last_ended_lwp = (UInt)VG_(gettid)();
   if (!ht_clo.checkpoints || !ht_checkpoint_is_due_before_idle() || !others_are_in_calls(tid))
      return;
   /* The kernel wakes a joiner only once this thread is gone, so it looks asleep. */
   for (ThreadId other = 1; other < ht_slot_end; other++)
      if (is_other(other, tid) && threads[other].futex_value == last_ended_lwp)
         return;
   if (!another_has_woken(tid))
      write_checkpoint();
}

void ht_idle_after_fork(void)
{
   VG_(memset)(threads, 0, VG_N_THREADS * sizeof *threads);
   waited_us = 0;
   wakes = (struct Wakes){0};
}
