/* Divides the threads into parts, and writes each part's call graph. A name is spelled out once in
 * each part, and is a number after that.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/formats/callgrind.h"

#include "engine/formats/callgraph.h"
#include "engine/formats/ranking.h"
#include "engine/formats/sink.h"
#include "engine/host/process.h"
#include "engine/model/counters.h"
#include "engine/model/notes.h"

enum { MOST_OWN_PARTS = 32 };

/* For each kind of name, by its number: one more than the last part that spelled it out. */
static struct Spelled {
   uint32_t *objects, *files;
   HT_VECTOR(uint32_t) functions;
   uint32_t part;
} spelled;

static uint32_t n_events;
static uint64_t totals[HT_N_COUNTERS];

/* Starts a line such as `fn=(7)`. Returns whether the name must follow. */
static bool put_reference(const char* key, uint32_t number, uint32_t* parts)
{
   ht_put(key);
   ht_put("=(");
   ht_put_number(number + 1);
   ht_put_char(')');
   if (parts[number] == spelled.part + 1)
      return false;
   parts[number] = spelled.part + 1;
   ht_put_char(' ');
   return true;
}

static void put_path(const char* key, uint32_t number, uint32_t* parts, HtText path)
{
   if (put_reference(key, number, parts))
      ht_put_printable(path ? ht_text(path) : "???");
   ht_put_char('\n');
}

static void put_object(const char* key, HtObjectId object)
{
   put_path(key, object + 1, spelled.objects, object == HT_NONE ? 0 : ht_object(object)->path);
}

static void put_thread(const HtThreadRecord* record)
{
   ht_put("thread ");
   ht_put_number(record->number);
   ht_put_char(' ');
   ht_put_printable(record->name ? ht_text(record->name) : "?");
   if (record->shared) {
      ht_put(" (");
      ht_put_number(record->n_threads);
      ht_put(record->n_threads == 1 ? " thread)" : " threads)");
   } else if (record->lwp) {
      ht_put(" (LWP ");
      ht_put_number(record->lwp);
      ht_put_char(')');
   }
}

static void put_function(const char* key, const HtCallGraph* graph, uint32_t number)
{
   const HtFunction* function = &graph->functions.at[number];
   if (put_reference(key, number, spelled.functions.at)) {
      if (function->frame == HT_NONE)
         put_thread(ht_record(function->record));
      else
         ht_put_printable(ht_frame_label(ht_frame(function->frame)));
      if (function->repeat > 1) {
         ht_put_char('\'');
         ht_put_number(function->repeat);
      }
   }
   ht_put_char('\n');
}

static HtFrame frame_of(const HtCallGraph* graph, uint32_t function)
{
   const HtFrameId frame = graph->functions.at[function].frame;
   const HtFrame of_root = {.object = HT_NONE};
   return frame == HT_NONE ? of_root : *ht_frame(frame);
}

static void put_values(const uint64_t* values, uint32_t n)
{
   for (uint32_t i = 0; i < n; i++) {
      ht_put_char(' ');
      ht_put_number(values[i]);
   }
   ht_put_char('\n');
}

static void put_call(const HtCallGraph* graph, const HtCost* cost, uint64_t n_allocs)
{
   const HtFrame caller = frame_of(graph, cost->caller), callee = frame_of(graph, cost->callee);
   if (callee.object != caller.object)
      put_object("cob", callee.object);
   /* Even for the same file: callgrind_annotate shortens paths, but not this one. */
   put_path("cfi", callee.file, spelled.files, callee.file);
   put_function("cfn", graph, cost->callee);
   ht_put("calls=");
   ht_put_number(n_allocs > 0 ? n_allocs : 1);
   ht_put_char(' ');
   ht_put_number(callee.line);
   ht_put_char('\n');
}

static void put_costs(const HtCallGraph* graph, uint32_t function)
{
   const HtFrame frame = frame_of(graph, function);
   ht_put_char('\n');
   put_object("ob", frame.object);
   put_path("fl", frame.file, spelled.files, frame.file);
   put_function("fn", graph, function);
   for (uint32_t number = graph->functions.at[function].first_cost; number != HT_NONE;
        number = graph->costs.at[number].next) {
      const HtCost* cost = &graph->costs.at[number];
      const uint64_t* values = graph->values.at + (size_t)number * n_events;
      if (cost->callee != HT_NONE)
         put_call(graph, cost, values[HT_ALLOCS]);
      else
         for (uint32_t i = 0; i < n_events; i++)
            totals[i] += values[i];
      uint32_t n = n_events;
      while (n > 1 && values[n - 1] == 0)
         n--;
      ht_put_number(cost->line);
      put_values(values, n);
   }
}

/* The events' long names hold for the whole file, so only the first part has them:
 * callgrind_annotate warns of each such line in a later header. */
static void put_events(bool with_long_names)
{
   for (HtCounter counter = 0; counter < HT_N_COUNTERS && with_long_names; counter++) {
      if (!ht_feature_is_on(ht_counters[counter].feature))
         continue;
      ht_put("event: ");
      ht_put(ht_counters[counter].event);
      ht_put(" : ");
      ht_put(ht_counters[counter].name);
      ht_put_char('\n');
   }
   ht_put("events:");
   n_events = 0;
   for (HtCounter counter = 0; counter < HT_N_COUNTERS; counter++) {
      if (!ht_feature_is_on(ht_counters[counter].feature))
         continue;
      ht_put_char(' ');
      ht_put(ht_counters[counter].event);
      n_events++;
   }
   ht_put_char('\n');
}

/* `record` is NULL for a part with several threads. */
static void write_part(uint32_t part, const HtThreadRecord* record, HtParts parts)
{
   const HtCallGraph* graph = ht_callgraph_of_part(part);
   ht_put(part == 0 ? "pid: " : "\npid: ");
   ht_put_number(ht_process_pid());
   if (parts != HT_PARTS_NO) {
      ht_put("\nthread: ");
      ht_put_number(record ? record->number : 0);
   }
   ht_put("\ndesc: Trigger: ");
   if (record)
      put_thread(record);
   else
      ht_put(parts == HT_PARTS_NO ? "all threads" : "other threads");
   ht_put_char('\n');
   if (graph->folded)
      ht_put("desc: Note: Too many calls to show: (small stacks) stands for the callers of the "
             "lightest. heapthr_print has them all.\n");
   put_events(part == 0);

   spelled.part = part;
   while (spelled.functions.n < graph->functions.n)
      *ht_push(spelled.functions) = 0;
   for (uint32_t function = 0; function < graph->functions.n; function++)
      put_costs(graph, function);
   if (graph->functions.n == 0) {
      /* KCachegrind refuses a part with no function. */
      ht_put("\nfl=???\nfn=");
      put_thread(record ? record : ht_record(0));
      ht_put("\n0 0\n");
   }
}

static void write_preamble(HtWriteReason reason)
{
   ht_put("# callgrind format\nversion: 1\ncreator: heapthr " HT_VERSION "\ncmd: ");
   for (size_t i = 0; i < ht_process()->command.n; i++) {
      ht_put(i == 0 ? "" : " ");
      ht_put_printable(ht_process()->command.at[i]);
   }
   ht_put_char('\n');
   if (reason == HT_WRITE_CHECKPOINT) {
      ht_put("desc: Note: This is a checkpoint, written ");
      ht_put_number(ht_timeline.now_us / 1000);
      ht_put(" ms into the run.\n");
   }
   for (uint32_t i = 0; i < ht_note_count(); i++) {
      ht_put("desc: Note: ");
      ht_put_printable(ht_note(i)->text);
      ht_put_char('\n');
   }
}

/* Numbers the records that get a part of their own, in their order. The others get `*n_own`. */
static uint32_t* divide_records(HtParts parts, uint32_t* n_own)
{
   const uint32_t most = parts == HT_PARTS_NO     ? 0
                         : parts == HT_PARTS_AUTO ? MOST_OWN_PARTS
                                                  : HT_NONE;
   *n_own = most < ht_record_count() ? most : ht_record_count();
   uint32_t* part_of_record = ht_alloc("ht.parts", ht_record_count() * sizeof *part_of_record);
   uint32_t* ranking = ht_records_by_peak();
   for (uint32_t rank = *n_own; rank < ht_record_count(); rank++)
      part_of_record[ranking[rank]] = HT_NONE;
   ht_free(ranking);
   for (HtRecordId record = 0, part = 0; record < ht_record_count(); record++)
      part_of_record[record] = part_of_record[record] == HT_NONE ? *n_own : part++;
   return part_of_record;
}

void ht_callgrind_write(HtParts parts, HtWriteReason reason)
{
   uint32_t n_own;
   uint32_t* part_of_record = divide_records(parts, &n_own);
   ht_callgraph_begin(part_of_record);
   spelled.objects = ht_alloc("ht.spelled", (ht_object_count() + 1) * sizeof(uint32_t));
   spelled.files = ht_alloc("ht.spelled", ht_text_count() * sizeof(uint32_t));
   for (HtCounter counter = 0; counter < HT_N_COUNTERS; counter++)
      totals[counter] = 0;

   write_preamble(reason);
   for (HtRecordId record = 0; record < ht_record_count() && !ht_sink_has_failed(); record++)
      if (part_of_record[record] < n_own)
         write_part(part_of_record[record], ht_record(record), parts);
   if (n_own < ht_record_count())
      write_part(n_own, NULL, parts);
   ht_put("\ntotals:");
   put_values(totals, n_events);
   ht_put_char('\n');

   ht_callgraph_end();
   ht_free(part_of_record);
   ht_free(spelled.objects);
   ht_free(spelled.files);
   ht_free(spelled.functions.at);
   spelled = (struct Spelled){0};
}
