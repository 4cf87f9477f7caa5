/* A thread that is held between a stamp and its event would hide all later events, and one that is
 * held in realloc would hide the block's new place. So the agent is first asked to pause each
 * thread before its next allocation, free or resize. Only then are the threads held, and if one has
 * slipped through, they run again for a moment.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/search/stop.h"

#include "engine/base/format.h"
#include "engine/model/notes.h"
#include "native/collector/allocations.h"
#include "native/collector/collect.h"
#include "native/collector/dispatch.h"
#include "native/collector/proc.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { NAP_US = 100, MOST_SETTLING_US = 2000000, MOST_STOPPING_US = 2000000 };

static HtTracee tracee = {.memory = -1};
static HtHolds holds;
static HtMarks is_asked; /* by LWP */
static bool stands_still;

/*--- Events ---*/

static void run_if_forked(int pid)
{
   if (ht_process_pid() != pid)
      ht_collect_run();
}

/* Handles what has been sent so far. True if no event or resize is then under way. */
static bool catch_up(void)
{
   const int pid = ht_process_pid();
   const uint64_t end = HT_LOAD(ht_shared->head);
   ht_dispatch_rest();
   run_if_forked(pid);
   for (const HtBatch* batch; (batch = ht_ring_take(false));) {
      ht_dispatch(batch);
      run_if_forked(pid);
      if (ht_ring_has_passed(end))
         break;
   }
   return ht_ring_is_empty() && !ht_allocations_in_resize();
}

static void set_pause(bool pauses)
{
   HT_STORE(ht_shared->paused, pauses);
   if (pauses)
      __atomic_fetch_or(&ht_shared->attention, HT_PAUSE, __ATOMIC_SEQ_CST);
   else
      __atomic_fetch_and(&ht_shared->attention, ~(uint32_t)HT_PAUSE, __ATOMIC_SEQ_CST);
   ht_futex_wake(&ht_shared->paused);
}

/*--- Threads ---*/

static bool has_ended(int lwp)
{
   const char state = *ht_lwp_status(lwp, "State:");
   return state == '\0' || state == 'Z' || state == 'X';
}

static const char* denial(int lwp)
{
   static char text[256];
   const int tracer = atoi(ht_lwp_status(lwp, "TracerPid:"));
   if (!tracer)
      return "heapthr may not trace the program, as happens under Yama or a seccomp filter, or "
             "after a change of user. Allow ptrace, or leave out --native";
   ht_format_into(text, sizeof text,
                  "process %d is tracing the program already. Detach that debugger first", tracer);
   return text;
}

static void mark_asked(int lwp)
{
   ht_marks_admit(&is_asked, (uint32_t)lwp);
   ht_mark(&is_asked, (uint32_t)lwp);
}

static bool open_tracee(int lwp)
{
   return tracee.memory >= 0 || ht_tracee_open(&tracee, lwp) == 0;
}

/* Returns a thread that may not be traced, or 0. */
static int ask_new_threads(void)
{
   int denied = 0;
   HtLwps lwps = ht_lwps_of(ht_process_pid());
   for (const int* lwp = lwps.at; !denied && lwp < lwps.at + lwps.n; lwp++) {
      HtHold hold;
      if (ht_is_marked(&is_asked, (uint32_t)*lwp) || (tracee.memory < 0 && has_ended(*lwp)))
         continue;
      mark_asked(*lwp);
      if (open_tracee(*lwp) && ht_hold_ask(&hold, &tracee, *lwp) == 0) {
         /* A call that the stop has cut short is mended only once we have seen the stop. */
         ht_hold_wait(&hold, ht_monotonic_us() + NAP_US);
         *ht_push(holds) = hold;
      } else if (!has_ended(*lwp)) {
         denied = *lwp;
      }
   }
   ht_free(lwps.at);
   return denied;
}

/* A thread that still runs may start another, and end. So it takes a round in which all were held
 * beforehand, and none is new. */
static const char* hold_all(void)
{
   const uint64_t deadline_us = ht_monotonic_us() + MOST_STOPPING_US;
   is_asked.n = 0;
   for (size_t i = 0; i < holds.n; i++) {
      open_tracee(holds.at[i].lwp);
      mark_asked(holds.at[i].lwp);
   }
   for (size_t n_before = SIZE_MAX; n_before != holds.n;) {
      n_before = holds.n;
      const int denied = ask_new_threads();
      for (size_t i = 0; i < holds.n; i++)
         ht_hold_wait(&holds.at[i], deadline_us);
      if (denied)
         return denial(denied);
   }
   stands_still = ht_stop_live_lwp() && !ht_process_has_ended() &&
                  !ht_handles_memory_is_gone(ht_process_handles());
   return stands_still ? NULL : "the program had ended";
}

void ht_stop_release_late(void)
{
   size_t n_late = 0;
   for (size_t i = 0; i < holds.n; i++)
      if (!ht_hold_release(&holds.at[i]))
         holds.at[n_late++] = holds.at[i];
   holds.n = n_late;
   if (n_late == 0 && tracee.memory >= 0)
      ht_tracee_close(&tracee);
   stands_still = false;
}

const HtHolds* ht_stop_threads(void)
{
   return &holds;
}

int ht_stop_live_lwp(void)
{
   for (size_t i = 0; i < holds.n; i++)
      if (holds.at[i].state != HT_HOLD_FREE)
         return holds.at[i].lwp;
   return 0;
}

/* Only a kill takes a held thread out of its stop. */
bool ht_stop_was_killed(void)
{
   for (size_t i = 0; i < holds.n; i++)
      if (holds.at[i].state == HT_HOLD_HELD && holds.at[i].lwp == ht_stop_live_lwp())
         return *ht_lwp_status(holds.at[i].lwp, "State:") != 't';
   return ht_process_has_ended();
}

/*--- The whole ---*/

static void note_doubts(void)
{
   bool lacks_registers = false;
   for (size_t i = 0; i < holds.n; i++)
      lacks_registers |= holds.at[i].state == HT_HOLD_RUNNING;
   if (lacks_registers || ht_allocations_in_resize())
      ht_note_set("search-unsettled",
                  "During a leak search, a thread stayed in realloc or in the kernel for over two "
                  "seconds. What only that call pointed to may count as lost. Search again.");
}

const char* ht_stop_program(void)
{
   if (ht_process_has_ended() || ht_handles_memory_is_gone(ht_process_handles()))
      return "the program had ended";
   ht_stop_release_late();
   set_pause(true);
   catch_up();
   const uint64_t deadline_us = ht_monotonic_us() + MOST_SETTLING_US;
   for (;; usleep(NAP_US)) {
      const bool is_late = ht_monotonic_us() > deadline_us || ht_process_has_ended();
      set_pause(true);
      if (!catch_up() && !is_late)
         continue;
      const char* obstacle = hold_all();
      if (obstacle) {
         ht_stop_end();
         return obstacle;
      }
      if ((catch_up() || is_late) && stands_still)
         break;
      ht_stop_release_late();
   }
   note_doubts();
   return NULL;
}

void ht_stop_end(void)
{
   set_pause(false);
   ht_stop_release_late();
}

void ht_stop_forget(void)
{
   holds.n = 0;
   ht_stop_release_late();
}
