/* In doubt, memory counts as live: that may hide a leak, but never invents one.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/search/thread_areas.h"

#include "engine/base/format.h"
#include "engine/model/ranges.h"
#include "engine/model/threads.h"
#include "native/attach/stubs.h"
#include "native/collector/search/glibc.h"
#include "native/collector/search/stop.h"

#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

/* The latest thread to have had a pthread_t, which is the start of `key`. It outlasts the thread,
 * as glibc keeps stacks for reuse. */
typedef struct {
   HtRange key;
   uintptr_t first_sp;
   HtRecordId record;
   bool has_ended;
   bool is_held;    /* in this search */
   HtCaller caller; /* its `sp` is 0 unless the thread waits for a search */
} Known;

static HtRanges known;
static Known* by_slot[HT_THREAD_SLOTS];

/*--- Between searches ---*/

void ht_thread_areas_start(HtSlot slot, uintptr_t handle, uintptr_t first_sp)
{
   Known* thread = (Known*)ht_ranges_at(&known, handle & HT_VALUE_MASK);
   if (!thread) {
      thread = ht_alloc("ht.search.threads", sizeof *thread);
      thread->key = (HtRange){.start = handle & HT_VALUE_MASK, .szB = 1};
      ht_ranges_add(&known, &thread->key);
   }
   *thread =
      (Known){.key = thread->key, .first_sp = first_sp, .record = ht_threads[slot].record->id};
   by_slot[slot] = thread;
}

void ht_thread_areas_end(HtSlot slot)
{
   if (by_slot[slot])
      by_slot[slot]->has_ended = true;
}

void ht_thread_areas_set_caller(HtSlot slot, const HtCaller* caller)
{
   if (by_slot[slot])
      by_slot[slot]->caller = caller ? *caller : (HtCaller){0};
}

/*--- A held thread ---*/

#if defined(__x86_64__)

static uintptr_t sp_of(const HtHold* hold)
{
   return hold->registers.rsp;
}

static uintptr_t thread_pointer_of(const HtHold* hold)
{
   return hold->registers.fs_base;
}

static Known* known_at(uintptr_t thread_pointer)
{
   return (Known*)ht_ranges_at(&known, thread_pointer);
}

static bool is_in_system_call(const HtHold* hold)
{
   return (long)hold->registers.orig_rax >= 0;
}

#else

static uintptr_t sp_of(const HtHold* hold)
{
   return hold->registers.sp;
}

static uintptr_t thread_pointer_of(const HtHold* hold)
{
   uintptr_t pointer = 0;
   ptrace(PTRACE_GETREGSET, hold->lwp, (long)NT_ARM_TLS, &(struct iovec){&pointer, sizeof pointer});
   return pointer;
}

/* The thread's record ends at the thread pointer. */
static Known* known_at(uintptr_t thread_pointer)
{
   enum { MOST_RECORD_szB = 4096 };
   return (Known*)ht_ranges_first_in(&known, thread_pointer - MOST_RECORD_szB, thread_pointer);
}

static bool is_in_system_call(const HtHold* hold)
{
   return false;
}

#endif

/* A thread that the agent has not met may have taken over an ended one's stack. */
static HtRecordId record_of(const Known* thread)
{
   return thread && !thread->has_ended ? thread->record : HT_NONE;
}

static const HtCaller* caller_of(const Known* thread, const HtHold* hold)
{
   enum { MOST_OF_AGENT_szB = 64 << 10 };
   return thread && thread->caller.sp - sp_of(hold) < MOST_OF_AGENT_szB ? &thread->caller : NULL;
}

static bool main_stack(uintptr_t* start, uintptr_t* end)
{
   for (size_t i = ht_regions.n; i-- > 0;)
      if (ht_streq(ht_regions.at[i].name, "[stack]")) {
         *start = ht_regions.at[i].start;
         *end = ht_regions.at[i].end;
         return true;
      }
   return false;
}

/* A thread on a signal's or a coroutine's stack has left its own at an unknown depth. */
static HtThreadAreas areas_of_held(const HtHold* hold)
{
   const uintptr_t pointer = thread_pointer_of(hold);
   Known* thread = known_at(pointer);
   const HtCaller* caller = caller_of(thread, hold);
   const uintptr_t live = caller ? caller->sp : sp_of(hold) - HT_RED_ZONE_szB;
   HtThreadAreas areas = {.thread_pointer = pointer, .record = record_of(thread)};
   if (ht_glibc_stack_of(thread ? thread->key.start : pointer, &areas.dead_start, &areas.stack_end))
      areas.first_sp = thread ? thread->first_sp : 0;
   else if (hold->lwp == ht_process_pid() && main_stack(&areas.dead_start, &areas.stack_end))
      areas.first_sp = areas.stack_end;
   areas.live_start = areas.dead_start < live && live < areas.stack_end ? live : areas.dead_start;
   if (thread)
      thread->is_held = true;
   return areas;
}

/*--- Other threads ---*/

/* Only a stack with a guard page is glibc's own. The program may have put its own to another use.
 */
static bool starts_with_guard(uintptr_t start)
{
   const HtKernelRegion* region = ht_regions_at(start);
   char byte;
   return region &&
          (!region->readable || process_vm_readv(ht_stop_live_lwp(), &(struct iovec){&byte, 1}, 1,
                                                 &(struct iovec){(void*)start, 1}, 1, 0) < 0);
}

/* Of an ended thread, only glibc's record is still in use. One that was left behind by a fork
 * stopped at an unknown depth. */
static void visit_absent(const Known* thread, void (*visit)(const HtThreadAreas* areas))
{
   const uintptr_t handle = thread->key.start;
   HtThreadAreas areas = {.first_sp = thread->first_sp, .record = thread->record};
   if (ht_glibc_stack_of(handle, &areas.dead_start, &areas.stack_end)) {
      if (!starts_with_guard(areas.dead_start))
         return;
      areas.live_start = thread->has_ended ? handle : areas.dead_start;
   } else if (!thread->first_sp && thread->record == 0 &&
              main_stack(&areas.dead_start, &areas.stack_end)) {
      areas.live_start = areas.dead_start;
   }
   visit(&areas);
}

void ht_memory_each_thread(void (*visit)(const HtThreadAreas* areas))
{
   const HtHolds* holds = ht_stop_threads();
   HT_VECTOR(HtThreadAreas) running = {0};
   for (const HtHold* hold = holds->at; hold < holds->at + holds->n; hold++)
      if (hold->state == HT_HOLD_HELD)
         *ht_push(running) = areas_of_held(hold);
   HT_EACH_RANGE_IN(key, &known, 0, UINTPTR_MAX)
   {
      Known* thread = (Known*)key;
      if (!thread->is_held)
         visit_absent(thread, visit);
      thread->is_held = false;
   }
   for (size_t i = 0; i < running.n; i++)
      visit(&running.at[i]);
   ht_free(running.at);
}

/* A thread that was stopped in the middle of a copy may have a pointer in a vector register alone.
 */
void ht_memory_each_register(void (*visit)(HtRecordId record, uintptr_t value))
{
   static uintptr_t words[(sizeof(struct user_regs_struct) + HT_MOST_EXTENDED_STATE_szB) / 8];
   const HtHolds* holds = ht_stop_threads();
   for (const HtHold* hold = holds->at; hold < holds->at + holds->n; hold++) {
      if (hold->state != HT_HOLD_HELD)
         continue;
      const Known* thread = known_at(thread_pointer_of(hold));
      const HtCaller* caller = caller_of(thread, hold);
      size_t szB = caller ? sizeof caller->registers : sizeof hold->registers;
      memcpy(words, caller ? (const void*)caller->registers : &hold->registers, szB);
      if (!caller && !is_in_system_call(hold))
         szB += ht_hold_extended_state(hold, (char*)words + szB, HT_MOST_EXTENDED_STATE_szB);
      for (size_t i = 0; i < szB / sizeof *words; i++)
         visit(record_of(thread), words[i]);
   }
}
