/* The open interval and the open phase are written as if the snapshot `end` closed them.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/formats/windows.h"

#include "engine/formats/table_macros.h"
#include "engine/model/phases.h"
#include "engine/model/snapshots.h"
#include "engine/model/survivors.h"

static void add_highs(uint32_t snapshot, const HtHighs* highs)
{
   for (const HtHigh* each = highs->at; each < highs->at + highs->n; each++)
      ht_table_add(
         (const uint64_t[]){snapshot, each->record == HT_WHOLE_PROCESS ? HT_NULL : each->record,
                            each->start, each->high, each->at_high, each->end, each->time_us});
}

static void write_highs(void)
{
   BEGIN_TABLE("highs", NUMBER("snapshot"), OR_NULL("thread"), NUMBER("start"), NUMBER("high"),
               NUMBER("at_high"), NUMBER("end"), NUMBER("time_us"));
   for (uint32_t i = 0; i < ht_snapshot_count(); i++)
      add_highs(i, &ht_snapshot(i)->highs);
   const HtHighs open = ht_highs_so_far();
   add_highs(ht_snapshot_count(), &open);
   ht_free(open.at);
   ht_table_end();
}

static void add_phase_peaks(uint32_t snapshot, const HtChanges* peaks)
{
   for (HtChangeReader reader = ht_changes_read(peaks); ht_changes_next(&reader);)
      ht_table_add((const uint64_t[]){snapshot, reader.change.number,
                                      reader.change.values.of[HT_PEAK_BYTES],
                                      reader.change.values.of[HT_THREAD_PEAK_BYTES]});
}

static void write_phase_peaks(void)
{
   BEGIN_TABLE("phase_peaks", NUMBER("snapshot"), NUMBER("site"), NUMBER("peak_bytes"),
               NUMBER("thread_peak_bytes"));
   for (uint32_t i = 0; i < ht_snapshot_count(); i++)
      add_phase_peaks(i, &ht_snapshot(i)->phase_peaks);
   const HtChanges open = ht_phase_peaks_so_far();
   add_phase_peaks(ht_snapshot_count(), &open);
   ht_free(open.packed);
   ht_table_end();
}

static void write_phases(void)
{
   BEGIN_TABLE("phases", NUMBER("with_late_frees"));
   ADD_ROW(ht_phases_with_late_frees());
   ht_table_end();
}

static void write_late_frees(void)
{
   BEGIN_TABLE("late_frees", NUMBER("site"), NUMBER("born"), NUMBER("freed"), NUMBER("blocks"),
               NUMBER("bytes"));
   for (size_t i = 0; i < ht_late_frees_count(); i++) {
      const HtLateFrees* row = ht_late_frees(i);
      ADD_ROW(row->site, row->born, row->freed, row->blocks, row->bytes);
   }
   ht_table_end();
}

void ht_window_tables_write(void)
{
   write_highs();
   /* In a run of one phase, these would repeat the sites' own peaks. */
   if (ht_snapshots_named() > 0)
      write_phase_peaks();
   if (ht_feature_is_on(HT_LIFETIMES)) {
      write_phases();
      write_late_frees();
   }
}
