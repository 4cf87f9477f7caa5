/* One function for each record and table. A record's number in the file is the model's own number.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/formats/records.h"

#include "engine/base/progress.h"
#include "engine/formats/family_records.h"
#include "engine/formats/kept_records.h"
#include "engine/formats/resident_records.h"
#include "engine/formats/table_macros.h"
#include "engine/formats/windows.h"
#include "engine/frames/tree.h"
#include "engine/frames/unnamed.h"
#include "engine/host/process.h"
#include "engine/leaks/leaks.h"
#include "engine/model/accounting.h"
#include "engine/model/forks.h"
#include "engine/model/notes.h"
#include "engine/model/settings.h"
#include "engine/model/snapshots.h"

enum { FORMAT_VERSION = 1, N_SITE_KEYS = 7, MOST_COLUMNS = N_SITE_KEYS + HT_N_COUNTERS };

static void put_word(const char* word, uint32_t* n_words)
{
   if ((*n_words)++ > 0)
      ht_put_char(',');
   ht_put_json_string(word);
}

static void write_flag(const char* key, bool value)
{
   ht_json_key(key);
   ht_put(value ? "true" : "false");
}

/* How the profile was recorded. Reports read these, and never parse `options`. */
static void write_settings(void)
{
   const HtProcess* process = ht_process();
   ht_json_string("recorder", process->recorder == HT_NATIVE ? "native" : "valgrind");
   write_flag("attached", process->attached);
   ht_json_number("sample_bytes", null_if_0(ht_clo.sample_szB));
   write_flag("final_search", ht_leaks_searched_at_end());
   ht_json_number("unnamed_note_percent", HT_UNNAMED_NOTE_PERCENT);
   ht_json_key("alloc_fns");
   ht_put_char('[');
   uint32_t n_words = 0;
   for (size_t i = 0; i < ht_clo.patterns.n; i++)
      if (ht_clo.patterns.at[i].use == HT_ALLOC_FN)
         put_word(ht_clo.patterns.at[i].text, &n_words);
   ht_put_char(']');
}

static void write_header(HtWriteReason reason, int signal)
{
   static const char* const reasons[] = {"exit", "signal", "exec", "request", "checkpoint"};
   ht_json_record_begin("header");
   ht_json_number("version", FORMAT_VERSION);
   ht_json_string("creator", "heapthr " HT_VERSION);
   ht_json_string("valgrind", ht_process()->valgrind_version ?: "");
   ht_json_key("command");
   ht_put_json_words(ht_process()->command);
   ht_json_key("options");
   ht_put_json_words(ht_process()->options);
   write_settings();
   ht_json_number("pid", ht_process_pid());
   ht_json_number("parent_pid", ht_process_parent_pid());
   ht_json_number("start_unix_us", ht_process()->start_unix_us);
   ht_json_number("start_monotonic_us", ht_process()->start_monotonic_us);
   ht_json_number("time_us", ht_timeline.now_us);
   ht_json_string("reason", reasons[reason]);
   ht_json_number("signal", reason == HT_WRITE_SIGNAL ? null_if_0(signal) : HT_NULL);
   ht_json_number("peak_bytes", ht_peak_bytes());
   ht_json_number("peak_time_us", ht_peak_time_us());
   ht_json_key("features");
   ht_put_char('[');
   uint32_t n_words = 0;
   for (HtFeature feature = HT_ALWAYS + 1; feature < HT_N_FEATURES; feature++)
      if (ht_feature_is_on(feature) && ht_feature_name(feature))
         put_word(ht_feature_name(feature), &n_words);
   ht_put_char(']');
   ht_json_record_end();
}

static void write_counters(void)
{
   ht_json_record_begin("counters");
   ht_json_key("counters");
   for (HtCounter counter = 0; counter < HT_N_COUNTERS; counter++) {
      const HtCounterInfo* info = &ht_counters[counter];
      if (!ht_feature_is_on(info->feature))
         continue;
      ht_put(counter == 0 ? "[{\"key\":" : ",{\"key\":");
      ht_put_json_string(info->key);
      ht_json_string("name", info->name);
      ht_json_string("unit", info->unit);
      ht_json_string("event", info->event);
      ht_put_char('}');
   }
   ht_put_char(']');
   ht_json_record_end();
}

static void write_notes(void)
{
   for (uint32_t i = 0; i < ht_note_count(); i++) {
      ht_json_record_begin("note");
      ht_json_string("kind", ht_text(ht_note(i)->kind));
      ht_json_string("text", ht_note(i)->text);
      ht_json_record_end();
   }
}

static void write_objects(void)
{
   BEGIN_TABLE("objects", NUMBER("path"), OR_NULL("build_id"), OR_NULL("mtime_s"),
               NUMBER("runtime"));
   for (uint32_t i = 0; i < ht_object_count(); i++) {
      const HtObject* object = ht_object(i);
      ADD_ROW(object->path, null_if_0(object->build_id), null_if_0(object->mtime_s),
              object->is_runtime);
   }
   ht_table_end();
}

static void write_frames(void)
{
   BEGIN_TABLE("frames", OR_NULL("function"), OR_NULL("file"), OR_NULL("line"), OR_NULL("object"),
               OR_NULL("offset"), NUMBER("kind"));
   for (uint32_t i = 0; i < ht_frame_count(); i++) {
      const HtFrame* frame = ht_frame(i);
      ADD_ROW(null_if_0(frame->function), null_if_0(frame->file), null_if_0(frame->line),
              null_if_none(frame->object), null_if_0(frame->offset), frame->kind);
   }
   ht_table_end();
}

static void write_nodes(void)
{
   BEGIN_TABLE("nodes", NUMBER("up"), NUMBER("frame"));
   for (uint32_t i = 0; i < ht_node_count(); i++) {
      const HtNode node = ht_node(i);
      ADD_ROW(node.caller == HT_NONE ? 0 : i - node.caller, node.frame);
      if (i % 4096 == 0)
         ht_progress("stacks", i, ht_node_count());
   }
   ht_table_end();
}

static void write_threads(void)
{
   BEGIN_TABLE("threads", NUMBER("number"), OR_NULL("lwp"), NUMBER("name"),
               OR_NULL("start_function"), OR_NULL("creator"), OR_NULL("creation_node"),
               NUMBER("start_us"), OR_NULL("end_us"), NUMBER("threads"), NUMBER("peak_time_us"));
   for (uint32_t i = 0; i < ht_record_count(); i++) {
      const HtThreadRecord* record = ht_record(i);
      ADD_ROW(
         record->number, null_if_0(record->lwp), record->name, null_if_0(record->start_function),
         null_if_0(record->creator), null_if_none(ht_creation_node(i)), record->start_us,
         record->n_running > 0 ? HT_NULL : record->end_us, record->n_threads, record->peak_time_us);
   }
   ht_table_end();
}

/* Fills in a column for each counter from `first` on. One that the run lacks is all 0, and so is
 * left out. Returns how many columns there then are. */
static uint32_t add_counter_columns(HtColumn* columns, uint32_t n_before, HtCounter first)
{
   const uint32_t shift = n_before - first;
   for (HtCounter counter = first; counter < HT_N_COUNTERS; counter++)
      columns[counter + shift] = (HtColumn)NUMBER(ht_counters[counter].key);
   columns[HT_LIVE_BYTES + shift] = (HtColumn){ht_counters[HT_LIVE_BYTES].key, HT_ASSUME_DIFFERENCE,
                                               HT_ALLOCATED_BYTES + shift, HT_FREED_BYTES + shift};
   columns[HT_LIVE_BLOCKS + shift] = (HtColumn){
      ht_counters[HT_LIVE_BLOCKS].key, HT_ASSUME_DIFFERENCE, HT_ALLOCS + shift, HT_FREES + shift};
   return HT_N_COUNTERS + shift;
}

static void add_row_with_counts(uint64_t* values, uint32_t n_before, const HtCounts* counts,
                                HtCounter first)
{
   for (HtCounter counter = first; counter < HT_N_COUNTERS; counter++)
      values[n_before++] = counts->of[counter];
   ht_table_add(values);
}

static void write_sites(void)
{
   HtColumn columns[MOST_COLUMNS] = {NUMBER("thread"),      OR_NULL("node"),       OR_NULL("type"),
                                     NUMBER("size_bucket"), OR_NULL("block_size"), OR_NULL("label"),
                                     NUMBER("inherited")};
   ht_table_begin("sites", columns, add_counter_columns(columns, N_SITE_KEYS, 0));
   for (uint32_t i = 0; i < ht_site_count(); i++) {
      const HtSite* site = ht_site(i);
      const HtCounts counts = ht_site_counts(i);
      uint64_t values[MOST_COLUMNS] = {site->record,
                                       null_if_none(ht_site_node(i)),
                                       null_if_0(ht_tag_parts(site->tag).type),
                                       site->size_bucket,
                                       site->block_szB == HT_MIXED_SIZES ? HT_NULL
                                                                         : site->block_szB,
                                       null_if_0(ht_tag_parts(site->tag).label),
                                       ht_site_inherited(i)};
      add_row_with_counts(values, N_SITE_KEYS, &counts, 0);
      if (i % 4096 == 0)
         ht_progress("sites", i, ht_site_count());
   }
   ht_table_end();
}

static void write_tally(const char* name, const char* first, const char* second,
                        const HtTally* tally)
{
   const HtColumn columns[] = {NUMBER(first), NUMBER(second), NUMBER("blocks"), NUMBER("bytes")};
   ht_table_begin(name, columns, HT_COUNT_OF(columns));
   for (size_t i = 0; i < tally->entries.n; i++) {
      const HtTallyEntry* entry = &tally->entries.at[i];
      ADD_ROW(entry->first, entry->second, entry->blocks, entry->bytes);
   }
   ht_table_end();
}

static void write_timeline(void)
{
   BEGIN_TABLE("timeline", OR_NULL("thread"), NUMBER("start_us"), NUMBER("width_us"),
               NUMBER("high"), NUMBER("at_high"), NUMBER("end"), OR_NULL("low"));
   const uint64_t width_us = ht_timeline_width_us();
   for (uint32_t i = 0; i <= ht_record_count(); i++) {
      const HtSeries* series = i == 0 ? NULL : &ht_record(i - 1)->series;
      for (uint32_t j = 0, length = ht_series_length(series); j < length; j++) {
         const HtPoint point = ht_series_point(series, j);
         ADD_ROW(series ? i - 1 : HT_NULL, point.bin * width_us, width_us, point.high,
                 point.at_high, point.end, series ? HT_NULL : ht_timeline_low_in(point.bin));
      }
   }
   ht_table_end();
}

static void write_snapshots(void)
{
   BEGIN_TABLE("snapshots", OR_NULL("name"), NUMBER("time_us"), NUMBER("searched"),
               NUMBER("site_changes"), NUMBER("handoff_changes"), NUMBER("lifetime_changes"));
   for (uint32_t i = 0; i < ht_snapshot_count(); i++) {
      const HtSnapshot* snapshot = ht_snapshot(i);
      ADD_ROW(null_if_0(snapshot->name), snapshot->time_us, snapshot->searched,
              snapshot->changes[HT_SITE_CHANGES].count, snapshot->changes[HT_HANDOFF_CHANGES].count,
              snapshot->changes[HT_LIFETIME_CHANGES].count);
   }
   ht_table_end();
}

static void write_changes(const char* name, HtChangeList list)
{
   const bool of_sites = list == HT_SITE_CHANGES;
   const HtCounter first = of_sites ? HT_FIRST_IN_SNAPSHOTS : 0;
   HtColumn columns[MOST_COLUMNS] = {NUMBER("skip"), [1 + HT_CHANGE_BLOCKS] = NUMBER("blocks"),
                                     [1 + HT_CHANGE_BYTES] = NUMBER("bytes")};
   ht_table_begin(name, columns, of_sites ? add_counter_columns(columns, 1, first) : 3);
   for (uint32_t i = 0; i < ht_snapshot_count(); i++) {
      uint32_t next = 0;
      HtChangeReader reader = ht_changes_read(&ht_snapshot(i)->changes[list]);
      while (ht_changes_next(&reader)) {
         uint64_t values[MOST_COLUMNS] = {reader.change.number - next};
         add_row_with_counts(values, 1, &reader.change.values, first);
         next = reader.change.number + 1;
      }
      if (reader.change.number > 0)
         ht_progress("snapshots", i, ht_snapshot_count());
   }
   ht_table_end();
}

void ht_records_write(HtWriteReason reason, int signal)
{
   ht_json_begin();
   write_header(reason, signal);
   write_counters();
   write_notes();
   ht_table_of_texts();
   ht_kept_records_write();
   write_objects();
   write_frames();
   write_nodes();
   write_threads();
   write_sites();
   write_tally("handoffs", "from", "to", &ht_handoffs);
   write_tally("lifetimes", "site", "bucket", &ht_lifetimes);
   write_tally("ages", "site", "bucket", &ht_ages);
   write_timeline();
   write_snapshots();
   write_changes("site_changes", HT_SITE_CHANGES);
   write_changes("handoff_changes", HT_HANDOFF_CHANGES);
   write_changes("lifetime_changes", HT_LIFETIME_CHANGES);
   ht_family_records_write();
   ht_window_tables_write();
   ht_resident_records_write();
   ht_json_end();
}
