/* The life of a recording: start, time, writes, fork, exec and end.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "engine/track/track.h"

#include "engine/base/progress.h"
#include "engine/formats/summary.h"
#include "engine/frames/patterns.h"
#include "engine/frames/generated.h"
#include "engine/frames/tree.h"
#include "engine/frames/unnamed.h"
#include "engine/model/forks.h"
#include "engine/model/snapshots.h"
#include "engine/store/checkpoints.h"
#include "engine/store/log_file.h"
#include "engine/store/output.h"
#include "engine/track/allocations.h"
#include "engine/track/blocks.h"
#include "engine/track/caveats.h"
#include "engine/track/family.h"
#include "engine/track/mapped_note.h"
#include "engine/track/mappings.h"
#include "engine/track/pinning.h"
#include "engine/track/pools.h"
#include "engine/track/resident.h"
#include "engine/track/resident_size.h"
#include "engine/track/threads.h"

void ht_track_start(void)
{
   if (ht_clo.sample_szB)
      ht_feature_turn_off(HT_EVERY_BLOCK);
   if (ht_clo.lifetimes)
      ht_feature_turn_on(HT_LIFETIMES);
   if (ht_clo.resident)
      ht_feature_turn_on(HT_RESIDENT);
   if (ht_clo.pages_as_heap)
      ht_feature_turn_on(HT_PAGES_AS_HEAP);
   ht_blocks_are_watched =
      ht_clo.lifetimes || ht_clo.resident || ht_clo.log_allocs || ht_clo.sample_szB;
   ht_pinning_init();
   ht_sites_init();
   ht_snapshots_init(ht_clo.snapshot_interval_us);
   ht_track_threads_init();
   ht_filters_init();
   ht_family_init();
   ht_output_init();
   ht_log_init();
}

void ht_track_time(uint64_t now_us)
{
   ht_timeline_advance(now_us);
}

void ht_track_tick(void)
{
   if (HT_UNLIKELY(ht_snapshot_is_due())) {
      ht_resident_measure_large();
      ht_snapshots_tick();
   }
   if (HT_UNLIKELY(ht_checkpoint_is_due()))
      ht_track_checkpoint();
}

const char* ht_track_snapshot(const char* name)
{
   ht_resident_measure();
   return ht_snapshot_take(name, false);
}

static void count_ages(void)
{
   ht_tally_clear(&ht_ages);
   ht_allocations_count_ages();
   ht_pools_count_ages();
   ht_mappings_count_ages();
}

static void refresh_figures(void)
{
   if (ht_clo.lifetimes)
      count_ages();
   ht_log_file_flush();
   ht_resident_measure();
   ht_mapped_note_refresh();
   ht_caveats_refresh();
}

void ht_track_refresh(void)
{
   ht_track_threads_read_names();
   refresh_figures();
}

static void prepare_write(HtWriteReason reason)
{
   ht_output_begin();
   if (reason == HT_WRITE_CHECKPOINT)
      ht_track_threads_read_some_names();
   else
      ht_track_threads_read_names();
   refresh_figures();
   ht_resident_size_refresh(reason);
   ht_family_refresh();
   ht_tree_update();
   ht_generated_code_refresh();
   ht_unnamed_refresh_note();
}

bool ht_track_write(HtWriteReason reason, int signal)
{
   if (!ht_output_accepts(reason))
      return false;
   prepare_write(reason);
   return ht_output_write(reason, signal);
}

void ht_track_checkpoint(void)
{
   ht_checkpoints_written(ht_track_write(HT_WRITE_CHECKPOINT, 0));
}

void ht_track_before_fork(void)
{
   /* The child can't read the names of the threads that it loses. */
   ht_track_threads_read_names();
   ht_log_file_flush();
   ht_resident_before_fork();
   ht_family_before_fork();
}

void ht_track_in_child(HtSlot survivor, uint32_t lwp, bool is_spawning)
{
   for (HtSlot other = 1; other < ht_slot_end; other++)
      if (other != survivor && ht_threads[other].record)
         ht_track_thread_end(other);
   ht_track_thread_lwp(survivor, lwp);
   ht_resident_measure();
   ht_snapshot_take_fork();
   ht_family_in_child(survivor);
   ht_output_after_fork();
   if (is_spawning)
      ht_output_child_is_spawning();
   ht_log_after_fork();
   ht_checkpoints_after_fork();
}

HtWords ht_track_before_exec(bool traced)
{
   static const char* options[2];
   size_t n = 0;
   if ((options[n] = ht_log_file_before_exec(traced)))
      n++;
   if (!ht_output_is_bare_child())
      prepare_write(HT_WRITE_EXEC);
   if ((options[n] = ht_output_before_exec(traced)))
      n++;
   if (!traced && ht_forks.n > 0)
      ht_track_child_not_followed();
   ht_progress_end();
   return (HtWords){options, n};
}

void ht_track_exec_failed(void)
{
   ht_output_after_failed_exec();
   ht_log_file_after_failed_exec();
}

void ht_track_before_user_change(uint32_t user)
{
   if (!ht_output_is_at_risk_as(user))
      return;
   prepare_write(HT_WRITE_CHECKPOINT);
   ht_output_hold_file();
   ht_progress_end();
}

void ht_track_finish(HtWriteReason reason, int signal)
{
   ht_log_file_flush();
   /* A child that only tried to start another program writes nothing, and has nothing to say. */
   if (!ht_output_accepts(reason))
      return;
   prepare_write(reason);
   ht_patterns_note_unmatched();
   ht_summary_print(ht_output_write(reason, signal) ? ht_output_path() : NULL);
}
