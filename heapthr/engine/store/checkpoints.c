/* A tool has no timer: it runs only when the program does. So the clock is looked at when a thread
 * resumes, and the last thread to stop running writes first, if the heap has grown.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/store/checkpoints.h"

#include "engine/model/accounting.h"
#include "engine/model/counters.h"
#include "engine/model/sites.h"
#include "engine/model/snapshots.h"
#include "engine/model/threads.h"
#include "engine/store/output.h"
#include "tool/hooks/blocking_syscalls.h"

#include "pub_tool_libcbase.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_threadstate.h"
#include "pub_tool_vkiscnums.h"

enum {
   LEAST_PAUSE_US = 1000000,
   PAUSE_PER_COST = 24, /* 4% of the time, which leaves room for a wrong guess */
   US_PER_NEW_SITE = 6,
   LEVEL_PART_OF_RUN = 8,
   LEAST_GROWTH_szB = 1000000,
   LEAST_IDLE_US = 100000 /* shorter waits add up to this */
};

typedef struct {
   Bool in_call;     /* in one that may wait */
   UInt futex_value; /* that it sleeps on, if the call is futex. A joiner's is the other's LWP */
} Thread;

static Bool enabled;
static const HtLastWrite* last;
static Thread* threads; /* by ThreadId */
static ThreadId highest_tid;
static UInt last_ended_lwp;
static uint64_t next_look_us, written_activity, waited_us;

void ht_checkpoints_init(Bool on)
{
   enabled = on;
   threads = ht_alloc("ht.checkpoints", VG_N_THREADS * sizeof *threads);
   last = ht_output_last_write();
}

static uint64_t expected_cost_us(void)
{
   return last->cost_us + (uint64_t)(ht_site_count() - last->n_sites) * US_PER_NEW_SITE;
}

static uint64_t due_us(void)
{
   return last->end_us + VG_MAX(LEAST_PAUSE_US, PAUSE_PER_COST * expected_cost_us());
}

/* A number that changes when the profile does, other than by the passing of time. */
static uint64_t activity(void)
{
   uint64_t sum = 1;
   for (uint32_t site = 0; site < ht_site_count(); site++) {
      const HtCounts counts = ht_site_counts(site);
      sum += counts.of[HT_ALLOCS] + counts.of[HT_FREES] + counts.of[HT_MAPPED_BYTES];
   }
   for (uint32_t row = 0; row < ht_row_count(); row++)
      sum += 2 * ht_row(row)->n_threads - ht_row(row)->n_running + ht_row(row)->name;
   for (uint32_t snapshot = 0; snapshot < ht_snapshot_count(); snapshot++)
      sum += ht_snapshot(snapshot)->name;
   return sum;
}

static void write_checkpoint(void)
{
   waited_us = 0;
   written_activity = ht_output_write(HT_WRITE_CHECKPOINT, 0) ? activity() : 0;
}

void ht_checkpoints_tick(void)
{
   if (HT_LIKELY(ht_timeline.now_us < next_look_us) || !enabled)
      return;
   next_look_us = due_us();
   if (ht_timeline.now_us < next_look_us)
      return;
   /* A program that is slow to load has nothing to show yet. That nothing has changed is news once
    * it has lasted for a fair part of the run: what grew has levelled off. */
   const Bool long_level = ht_timeline.now_us - last->end_us >= last->end_us / LEVEL_PART_OF_RUN;
   if (ht_peak_bytes() > 0 && (long_level || activity() != written_activity))
      write_checkpoint();
   else
      next_look_us = ht_timeline.now_us + VG_MAX(LEAST_PAUSE_US, expected_cost_us());
}

static Bool is_well_above(uint64_t bytes, uint64_t base)
{
   return bytes > base + LEAST_GROWTH_szB && bytes > base + base / 100;
}

/* A heap that has grown is written at any cost. One that was emptied and built anew is written if
 * the share of the time allows. */
static Bool has_grown(void)
{
   const uint64_t live = ht_timeline.live_bytes;
   /* A place that fails may take seconds to do so: it is tried again by the clock. */
   if (last->failed && last->cost_us >= LEAST_IDLE_US && ht_timeline.now_us < due_us())
      return False;
   if (is_well_above(live, last->live_bytes))
      return True;
   /* At the same level, it is most likely the same buffer again. */
   const uint64_t allowed_us = is_well_above(last->live_bytes, live)
                                  ? last->end_us + PAUSE_PER_COST * expected_cost_us()
                                  : due_us();
   return is_well_above(live, ht_timeline.low) && ht_timeline.now_us >= allowed_us;
}

static Bool is_other(ThreadId other, ThreadId tid)
{
   return other != tid && ht_threads[other].row != NULL;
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
   uint64_t patience_us = VG_MIN(expected_cost_us(), LEAST_IDLE_US);
   for (ThreadId other = 1; other <= highest_tid; other++)
      if (is_other(other, tid) && ht_lwp_has_woken(ht_threads[other].lwp, &patience_us))
         return True;
   return False;
}

void ht_checkpoints_before_syscall(ThreadId tid, UInt number, const UWord* args)
{
   threads[tid] = (Thread){enabled && ht_call_may_wait(number) && !ht_call_only_wakes(number, args),
                           number == __NR_futex ? (UInt)args[2] : 0};
   if (!threads[tid].in_call)
      return;
   highest_tid = VG_MAX(highest_tid, tid);
   /* A join of a thread that has ended lasts only until the kernel has caught up. */
   const Bool joins_ended = last_ended_lwp && threads[tid].futex_value == last_ended_lwp;
   if (joins_ended || !has_grown() || !others_are_in_calls(tid))
      return;
   const uint64_t wait_us = ht_call_wait_us(number, args);
   if (wait_us == 0)
      return;
   waited_us += VG_MIN(wait_us, LEAST_IDLE_US);
   if (waited_us >= LEAST_IDLE_US && !another_has_woken(tid))
      write_checkpoint();
}

void ht_checkpoints_after_syscall(ThreadId tid)
{
   threads[tid].in_call = False;
}

void ht_checkpoints_thread_ended(ThreadId tid)
{
   threads[tid].in_call = False;
   last_ended_lwp = (UInt)VG_(gettid)();
   if (!enabled || !has_grown() || !others_are_in_calls(tid))
      return;
   /* The kernel wakes a joiner only once this thread is gone, so it looks asleep. */
   for (ThreadId other = 1; other <= highest_tid; other++)
      if (is_other(other, tid) && threads[other].futex_value == last_ended_lwp)
         return;
   if (!another_has_woken(tid))
      write_checkpoint();
}

void ht_checkpoints_after_fork(void)
{
   VG_(memset)(threads, 0, VG_N_THREADS * sizeof *threads);
   written_activity = waited_us = next_look_us = 0;
}
