/* While events come, the collector takes them a millisecond apart, so that it reads no cache line
 * that the program is still writing, and the program makes no system call to wake it. When they
 * stop, it sleeps until the next one rings the doorbell.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/collect.h"

#include "engine/base/format.h"
#include "engine/frames/tree.h"
#include "engine/model/settings.h"
#include "engine/model/threads.h"
#include "engine/store/checkpoints.h"
#include "engine/store/log_file.h"
#include "engine/store/names.h"
#include "engine/track/family.h"
#include "engine/track/resident_size.h"
#include "engine/track/search.h"
#include "native/collector/allocations.h"
#include "native/collector/arguments.h"
#include "native/collector/block_map.h"
#include "native/collector/calls.h"
#include "native/collector/children.h"
#include "native/collector/control.h"
#include "native/collector/dispatch.h"
#include "native/collector/kernel/kernel.h"
#include "native/collector/recording_notes.h"
#include "native/collector/search/stop.h"
#include "native/collector/symbols.h"
#include "native/collector/threads.h"
#include "native/collector/watcher.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
   NAP_US = 1000,
   AWAKE_US = 10000, /* without events, before it sleeps */
   SLEEP_US = 100000
};

static struct Loop {
   uint64_t last_event_us, last_mark_us, last_look_us;
   bool has_ended;      /* the program has */
   bool stderr_differs; /* at the last look */
} loop;

/*--- Starting ---*/

/* The collector's own mapping must not keep the lock alive. */
HtShared* ht_collect_map(HtHandles* handles, int memfd)
{
   if (fcntl(memfd, F_GET_SEALS) > 0)
      ht_handles_watch_memory(handles, memfd);
   return ht_shared_map(handles->lock >= 0 ? handles->lock : memfd);
}

void ht_collect_start_engine(void)
{
   ht_block_map_init(ht_clo.lifetimes);
   ht_symbols_start(ht_process_handles()->proc_pid, ht_clo.num_callers,
                    ht_arguments.show_below_main);
   ht_track_start();
}

static void notice_end(int pidfd)
{
   ht_unwatch(pidfd);
   loop.has_ended = true;
}

static void serve(HtShared* shared)
{
   loop = (struct Loop){.last_event_us = ht_monotonic_us(), .last_look_us = ht_monotonic_us()};
   ht_ring_open(shared);
   ht_watcher_start();
   ht_kernel_start();
   ht_stop_forget();
   HT_STORE(shared->program, (uint32_t)ht_process_pid());
   if (shared->settings.may_search)
      __atomic_fetch_or(&shared->attention, HT_WANTS_TO_TRACE, __ATOMIC_SEQ_CST);
   ht_watch(ht_process_handles()->pidfd, notice_end);
   ht_control_listen();
   if (!ht_process()->attached)
      ht_children_listen();
}

void ht_collect_open(HtShared* shared)
{
   const bool times_of_all = ht_clo.lifetimes || ht_clo.log_allocs || ht_clo.sample_szB;
   shared->settings =
      (HtSettings){.num_callers = ht_clo.num_callers,
                   .sample_szB = (uint32_t)ht_clo.sample_szB,
                   .check_unwind = ht_clo.check_unwind,
                   .stacks_of_frees = ht_clo.log_allocs != NULL,
                   .times_of_all = times_of_all,
                   .kernel = ht_clo.kernel,
                   .may_search = !ht_process()->attached && !ht_clo.sample_szB,
                   .clears_blocks = ht_clo.leak_check,
                   .failure_status = ht_clo.leaks_are_errors ? (uint8_t)ht_clo.error_exitcode : 0,
                   .trace_children = ht_arguments.trace_children,
                   .attached = ht_process()->attached};
   shared->attention = ht_first_attention(&shared->settings);
   if (ht_arguments.trace_children) {
      const char* const lineage[] = {ht_names_option_for_spawned(),
                                     ht_log_file_option_for_spawned()};
      char* options = ht_arguments_for_successor((HtWords){lineage, lineage[1] ? 2 : 1});
      ht_format_into(shared->child_options, sizeof shared->child_options, "%s", options);
      ht_free(options);
   }
   serve(shared);
}

void ht_collect_move_to_child(HtHandles handles, HtShared* shared, const HtJoin* join)
{
   munmap(ht_shared, sizeof *ht_shared);
   ht_process_replace(handles);
   serve(shared);
   ht_symbols_forked(handles.proc_pid);
   ht_allocations_after_fork();
   ht_calls_after_fork();
   const HtSlot survivor = ht_sender_enter(join->slot);
   ht_track_in_child(survivor, join->lwp, false);
   ht_sender_leave(survivor);
}

/*--- Ending ---*/

static void drop_stderr(void)
{
   const int null = open("/dev/null", O_WRONLY);
   if (null >= 0 && null != STDERR_FILENO) {
      dup2(null, STDERR_FILENO);
      close(null);
   }
}

static __attribute__((noreturn)) void leave(void)
{
   const uint8_t status = ht_calls_exit_status();
   drop_stderr();
   ht_calls_answer_exit(status);
   HT_STORE(ht_shared->state, HT_FINISHED);
   __atomic_fetch_or(&ht_shared->attention, HT_WANTS_TIME, __ATOMIC_SEQ_CST);
   ht_futex_wake(&ht_shared->room_news);
   ht_futex_wake(&ht_shared->attention);
   for (int i = 0; i < HT_REPLY_BOXES; i++) {
      HT_STORE(ht_shared->boxes[i].state, HT_BOX_ANSWERED);
      ht_futex_wake(&ht_shared->boxes[i].state);
   }
   _exit(0);
}

static void follow_last_children(void)
{
   if (ht_children_follow_others(true))
      ht_collect_run();
}

void ht_collect_finish(HtWriteReason reason, int signal)
{
   follow_last_children();
   if (ht_record_count() == 0)
      ht_sender_enter(1);
   ht_kernel_flush();
   ht_recording_notes_refresh();
   if (reason != HT_WRITE_EXEC)
      ht_track_search_was_missed(
         reason == HT_WRITE_CHECKPOINT ? "the recording ended before the program did"
         : reason == HT_WRITE_SIGNAL
            ? "the program ended by a signal, and the native recorder searches only in exit or "
              "_exit. Run heapthr_control leak-check beforehand, or leave out --native"
            : "the program ended by a raw system call, and the native recorder searches only in "
              "exit or _exit. Run heapthr_control leak-check beforehand, or leave out --native");
   ht_track_finish(reason, signal);
   leave();
}

/* A program that goes on sending can't keep the collector here. */
static void drain(void)
{
   const int pid = ht_process_pid();
   const uint64_t end = HT_LOAD(ht_shared->head);
   for (const HtBatch* batch; (batch = ht_ring_take(true));) {
      ht_dispatch(batch);
      if (ht_process_pid() != pid)
         ht_collect_run();
      if (ht_ring_has_passed(end))
         break;
   }
}

void ht_collect_stop(HtWriteReason reason, int signal)
{
   drain();
   ht_track_time(ht_monotonic_us() - ht_process()->start_monotonic_us);
   ht_collect_finish(reason, signal);
}

static __attribute__((noreturn)) void finish_cut(uint64_t when_us, const char* why)
{
   HT_STORE(ht_shared->state, HT_CUT);
   drain();
   ht_recording_notes_cut(when_us, why);
   ht_collect_finish(HT_WRITE_CHECKPOINT, 0);
}

/* The program has ended, or has become another, without calling for a last write. */
static __attribute__((noreturn)) void finish_after_end(void)
{
   const uint64_t end_us = ht_monotonic_us();
   drain();
   const bool execs_bare = HT_LOAD(ht_shared->execs_bare);
   if (execs_bare || ht_calls_in_exec()) {
      follow_last_children();
      if (execs_bare)
         ht_track_before_exec(false);
      leave();
   }
   ht_track_time(end_us - ht_process()->start_monotonic_us);
   if (!ht_process_is_ending())
      ht_collect_finish(HT_WRITE_EXEC, 0);
   while (!ht_process_has_ended() && ht_process_is_ending())
      usleep(NAP_US);
   const int status = ht_process_wait_status();
   ht_collect_finish(status >= 0 && WIFEXITED(status) ? HT_WRITE_EXIT : HT_WRITE_SIGNAL,
                     status >= 0 && WIFSIGNALED(status) ? WTERMSIG(status) : 0);
}

/*--- The loop ---*/

/* A program may close its standard error just before it exits, and should still get the summary. */
static void look_around(void)
{
   const bool differs = !ht_process()->attached && ht_process_has_dropped_stderr();
   if (differs && loop.stderr_differs)
      drop_stderr();
   loop.stderr_differs = differs;
   loop.has_ended |= ht_process_has_ended() || ht_handles_memory_is_gone(ht_process_handles());
   ht_stop_release_late();
   ht_recording_notes_refresh();
}

static void end_if_due(void)
{
   const uint32_t state = HT_LOAD(ht_shared->state);
   if (state == HT_FINISHED && !HT_LOAD(ht_shared->started))
      _exit(0); /* the launcher couldn't start the program */
   if (state != HT_RECORDING)
      finish_cut(HT_LOAD(ht_shared->cut_us),
                 "the collector had shown no sign of life for two seconds");
   if (ht_ring_is_worn_out())
      finish_cut(UINT64_MAX, "too many of its threads had stopped in the middle of an event");
   if (loop.has_ended)
      finish_after_end();
}

/* Samples are few, carry their own time, and ring the doorbell if they pile up. The first naps are
 * short, so that the frames of a brief run are named before it ends. */
static uint64_t nap_between_samples_us(uint64_t now_us)
{
   return HT_MIN(NAP_US + (now_us - ht_process()->start_monotonic_us) / 2, (uint64_t)SLEEP_US);
}

static void rest(uint64_t now_us)
{
   const uint64_t quiet_us = now_us - loop.last_event_us;
   const bool sleeps = quiet_us >= AWAKE_US && ht_ring_is_empty();
   if (ht_log_file_has_lines())
      ht_log_file_flush();
   if (sleeps && ht_record_count() > 0) {
      ht_dispatch_time(now_us);
      if (quiet_us >= SLEEP_US && ht_checkpoint_is_due_before_idle())
         ht_track_checkpoint();
   }
   if (sleeps)
      __atomic_fetch_or(&ht_shared->attention, HT_WANTS_TIME | HT_ASLEEP, __ATOMIC_SEQ_CST);
   if (sleeps || ht_clo.sample_szB)
      ht_watcher_set_idle(true);
   const bool is_stuck = quiet_us >= SLEEP_US;
   ht_futex_wait(&ht_shared->doorbell, 0,
                 sleeps              ? SLEEP_US
                 : ht_clo.sample_szB ? nap_between_samples_us(now_us)
                 : is_stuck          ? AWAKE_US
                                     : NAP_US);
}

void ht_collect_run(void)
{
   for (;;) {
      if (HT_LOAD(ht_shared->doorbell))
         __atomic_store_n(&ht_shared->doorbell, 0, __ATOMIC_SEQ_CST);
      const HtBatch* batch = ht_ring_take(false);
      const bool has_more = batch && (batch->n >= HT_FULL_BATCH || ht_ring_has_queue());
      if (batch) {
         ht_watcher_set_idle(false);
         ht_dispatch(batch);
      }
      const uint64_t now_us = ht_monotonic_us();
      if (batch)
         loop.last_event_us = now_us;
      if (now_us - loop.last_mark_us >= NAP_US || !has_more) {
         loop.last_mark_us = now_us;
         __atomic_fetch_or(&ht_shared->attention, HT_WANTS_TIME, __ATOMIC_RELAXED);
      }
      if (now_us - loop.last_look_us >= SLEEP_US) {
         loop.last_look_us = now_us;
         look_around();
      }
      if (HT_LOAD(ht_shared->started))
         ht_resident_size_tick(now_us - ht_process()->start_monotonic_us);
      ht_watcher_serve();
      if (ht_children_follow_others(false))
         continue;
      end_if_due();
      /* The program waits for the last write, but not for what is done here. */
      if (!has_more && !ht_tree_work_ahead())
         rest(now_us);
   }
}
