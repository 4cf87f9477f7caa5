/* The kernel also keeps the highest size that the process has had, so a sample sees a new maximum
 * that came and went since the one before.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/track/resident_size.h"

#include "engine/base/format.h"
#include "engine/base/proc_lines.h"
#include "engine/host/process.h"
#include "engine/model/accounting.h"
#include "engine/model/counters.h"
#include "engine/model/notes.h"
#include "engine/model/resident_set.h"
#include "engine/model/settings.h"
#include "engine/track/mapped_note.h"

enum { LEAST_PAUSE_US = 2000, LONGEST_PAUSE_US = 100000 };

static struct Status {
   uint64_t szB, highest_szB, anonymous_szB;
} status;

static void read_status_line(const char* line)
{
   ht_proc_take_size(line, "VmRSS:", &status.szB);
   ht_proc_take_size(line, "VmHWM:", &status.highest_szB);
   ht_proc_take_size(line, "RssAnon:", &status.anonymous_szB);
}

static char folder[32], file_name[64];

static const char* in_folder(const char* file)
{
   ht_format_into(file_name, sizeof file_name, "%s%s", folder, file);
   return file_name;
}

static bool read_status_in_folder(void)
{
   status = (struct Status){0};
   return ht_proc_each_line(in_folder("status"), read_status_line) && status.szB > 0;
}

/* Once the main thread has ended, only the folders of the others tell of the memory. */
static bool read_status(void)
{
   folder[0] = '\0';
   for (HtSlot slot = 1; !read_status_in_folder(); slot++) {
      while (slot < ht_slot_end && !ht_threads[slot].record)
         slot++;
      if (slot >= ht_slot_end)
         return false;
      ht_format_into(folder, sizeof folder, "task/%u/", ht_threads[slot].record->lwp);
   }
   return true;
}

const char* ht_memory_file_name(const char* file)
{
   return read_status() ? in_folder(file) : NULL;
}

/*--- The gap ---*/

/* "Far above" is by this much, and also twice what the heap and the mappings explain. */
enum { LEAST_GAP_szB = 32 << 20 };
/* A gap that has closed again gets the note if it was open for 1 / LEAST_PART_OF_RUN of the run. */
enum { LEAST_PART_OF_RUN = 10 };
/* A program that has less than this part of its peak left at its exit has just cleaned up. */
enum { CLEANED_UP_PART = 256 };

typedef struct {
   uint64_t time_us, resident_szB, anonymous_szB, live_szB, mapped_szB;
   uint64_t unexplained_szB; /* 0 unless it is far above */
} Gap;

/* The model may lag, so a sample waits to be judged until the model's clock has reached it. */
static Gap waiting, latest, widest;
static uint64_t open_us; /* how long there has been a gap, in all */

static void judge_waiting(void)
{
   if (!waiting.resident_szB)
      return;
   Gap gap = waiting;
   waiting = (Gap){0};
   gap.live_szB = HT_MAX(gap.live_szB, ht_timeline.live_bytes);
   const uint64_t explained_szB = gap.live_szB + HT_MAX(gap.mapped_szB, ht_mapped_bytes());
   if (gap.anonymous_szB >= explained_szB + HT_MAX(LEAST_GAP_szB, explained_szB))
      gap.unexplained_szB = gap.anonymous_szB - explained_szB;
   if (latest.unexplained_szB && gap.unexplained_szB)
      open_us += gap.time_us - latest.time_us;
   latest = gap;
   if (gap.unexplained_szB > widest.unexplained_szB)
      widest = gap;
}

static void set_note(const Gap* gap, bool is_now)
{
   char* text = NULL;
   if (!is_now)
      ht_append(&text, "After %'llu ms, the", (unsigned long long)gap->time_us / 1000);
   ht_append(&text, "%s resident set %s far above the heap: %'llu MiB against %'llu MiB live. ",
             is_now ? "The" : "", is_now ? "stands" : "stood",
             (unsigned long long)(gap->resident_szB + (1 << 19)) >> 20,
             (unsigned long long)(gap->live_szB + (1 << 19)) >> 20);
   if (!ht_feature_is_on(HT_PINNED))
      ht_append(&text, "Record with --resident=yes%s to see where it is. Then ",
                ht_clo.sample_szB ? " and without --sample" : "");
   if (ht_feature_is_on(HT_PINNED) && ht_division_count() == 0)
      ht_append(&text, "Its parts are not known.");
   else
      ht_append(&text, "heapthr_print --metric=pinned shows which blocks hold it in place%s.",
                is_now ? "" : ", --at a named snapshot");
   ht_note_take("resident-gap", text);
}

/* After an attach, the older blocks are unknown, and would all look like a gap. */
static void refresh_note(HtWriteReason reason)
{
   const bool has_cleaned_up = reason == HT_WRITE_EXIT &&
                               ht_timeline.live_bytes < ht_peak_bytes() / CLEANED_UP_PART &&
                               latest.unexplained_szB < 2 * ht_peak_bytes();
   ht_note_set("resident-gap", NULL);
   if (ht_process()->attached)
      return;
   if (latest.unexplained_szB && !has_cleaned_up)
      set_note(&latest, true);
   else if (open_us > HT_MAX(LONGEST_PAUSE_US, ht_timeline.now_us / LEAST_PART_OF_RUN))
      set_note(&widest, false);
}

/*--- Samples ---*/

static uint64_t sampled_us, next_us;

static void sample(uint64_t present_us, bool replaces_waiting)
{
   static uint64_t highest_szB;
   sampled_us = HT_MAX(sampled_us, present_us);
   if (!read_status())
      return;
   const bool is_new_maximum = highest_szB > 0 && status.highest_szB > highest_szB;
   highest_szB = status.highest_szB;
   ht_resident_set_add(sampled_us, status.szB, is_new_maximum ? highest_szB : status.szB);
   if (!waiting.resident_szB || replaces_waiting)
      waiting = (Gap){sampled_us,        status.szB, status.anonymous_szB, ht_timeline.live_bytes,
                      ht_mapped_bytes(), 0};
}

void ht_resident_size_tick(uint64_t present_us)
{
   if (ht_timeline.now_us >= waiting.time_us)
      judge_waiting();
   if (present_us < next_us)
      return;
   sample(present_us, false);
   next_us =
      present_us + HT_MIN(HT_MAX(LEAST_PAUSE_US, ht_resident_bin_width_us()), LONGEST_PAUSE_US);
}

void ht_resident_size_refresh(HtWriteReason reason)
{
   if (ht_process()->recorder != HT_NATIVE)
      return;
   /* At a checkpoint the program has run on. At any other write it waits, or is gone. */
   if (reason != HT_WRITE_CHECKPOINT) {
      sample(ht_timeline.now_us, true);
      judge_waiting();
   }
   refresh_note(reason);
}
