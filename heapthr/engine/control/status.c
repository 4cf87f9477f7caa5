/* The text goes through the sink, for its escaping, and so that the printer gets it in large
 * pieces.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/control/status.h"

#include "engine/base/format.h"
#include "engine/formats/sink.h"
#include "engine/host/process.h"
#include "engine/model/accounting.h"
#include "engine/model/forks.h"
#include "engine/model/notes.h"
#include "engine/model/settings.h"
#include "engine/model/snapshots.h"
#include "engine/store/output.h"
#include "engine/track/track.h"

static const HtCounter shown[] = {HT_LIVE_BYTES, HT_LIVE_BLOCKS, HT_THREAD_PEAK_BYTES, HT_ALLOCS};

static HtPrinter* printer;

static int drain_to_printer(const char* bytes, size_t szB)
{
   ht_print(printer, "%.*s", (int)szB, bytes);
   return 0;
}

#define add(...) ht_print(ht_put, __VA_ARGS__)

/* Whether a note says that the status's own figures are partial or estimates. */
static bool is_caveat(const HtNote* note)
{
   static const char* const kinds[] = {"attached", "sampled", "dropped", "bypass"};
   for (size_t i = 0; i < HT_COUNT_OF(kinds); i++)
      if (ht_streq(ht_text(note->kind), kinds[i]))
         return true;
   return false;
}

static void add_json_caveats(void)
{
   add("\"attached\": %s, \"sample_bytes\": ", ht_process()->attached ? "true" : "false");
   add(ht_clo.sample_szB ? "%llu" : "null", (unsigned long long)ht_clo.sample_szB);
   add(", \"notes\": [");
   for (uint32_t i = 0, n_added = 0; i < ht_note_count(); i++) {
      const HtNote* note = ht_note(i);
      if (!is_caveat(note))
         continue;
      add("%s{\"kind\": \"%s\", \"text\": ", n_added++ > 0 ? ", " : "", ht_text(note->kind));
      ht_put_json_string(note->text);
      add("}");
   }
   add("], ");
}

static void add_text_caveats(void)
{
   for (uint32_t i = 0; i < ht_note_count(); i++) {
      if (is_caveat(ht_note(i))) {
         ht_put_printable(ht_note(i)->text);
         add("\n");
      }
   }
}

static void add_json_inheritance(void)
{
   HtCounts own = {0}, inherited = {0};
   for (HtSiteId site = 0; site < ht_site_count(); site++) {
      const HtCounts counts = ht_site_counts(site);
      ht_counts_add(ht_site_inherited(site) ? &inherited : &own, &counts);
   }
   add("\"inherited_bytes\": %llu, \"inherited_blocks\": %llu, ",
       (unsigned long long)inherited.of[HT_LIVE_BYTES],
       (unsigned long long)inherited.of[HT_LIVE_BLOCKS]);
   add("\"own_peak_bytes\": %llu, \"own_allocs\": %llu, ",
       (unsigned long long)(ht_forks.n > 0 ? ht_own_peak_bytes() : ht_peak_bytes()),
       (unsigned long long)own.of[HT_ALLOCS]);
}

static void print_json_head(void)
{
   add("{\"pid\": %d, \"time_us\": %llu, \"live_bytes\": %llu, \"peak_bytes\": %llu, ",
       ht_process_pid(), (unsigned long long)ht_timeline.now_us,
       (unsigned long long)ht_timeline.live_bytes, (unsigned long long)ht_peak_bytes());
   add_json_inheritance();
   add_json_caveats();
   add("\"snapshots\": %u, \"file\": ", ht_snapshots_named());
   ht_put_json_string(ht_output_path() ?: "");
   add(", \"threads\": [");
   add("\n");
}

static void add_json_thread(const HtThreadRecord* record, const HtCounts* counts,
                            uint32_t n_collecting)
{
   add("{\"number\": %u, \"lwp\": ", record->number);
   add(record->lwp != 0 ? "%u" : "null", record->lwp);
   add(", \"running\": %u, \"collecting\": %u", record->n_running, n_collecting);
   for (uint32_t i = 0; i < HT_COUNT_OF(shown); i++)
      add(", \"%s\": %llu", ht_counters[shown[i]].key, (unsigned long long)counts->of[shown[i]]);
   add(", \"name\": ");
   ht_put_json_string(ht_text(record->name) ?: "");
   add("}");
}

static void print_text_head(void)
{
   add("process %d at %'llu ms: %'llu bytes live, peak %'llu", ht_process_pid(),
       (unsigned long long)ht_timeline.now_us / 1000, (unsigned long long)ht_timeline.live_bytes,
       (unsigned long long)ht_peak_bytes());
   add("\n");
   add_text_caveats();
   add("thread      LWP  collect      live bytes          blocks        own peak          allocs"
       "  name");
   add("\n");
}

static void add_text_thread(const HtThreadRecord* record, const HtCounts* counts,
                            uint32_t n_collecting)
{
   const char* state = record->n_running == 0 ? "ended" : n_collecting > 0 ? "on" : "off";
   add("%6u %8u  %-7s", record->number, record->lwp, state);
   for (uint32_t i = 0; i < HT_COUNT_OF(shown); i++)
      add(" %'15llu", (unsigned long long)counts->of[shown[i]]);
   add("  ");
   ht_put_printable(ht_text(record->name) ?: "");
}

void ht_status_print(HtPrinter* print, bool as_json)
{
   ht_track_refresh();
   printer = print;
   ht_sink_open(drain_to_printer);
   HtCounts* counts = ht_counts_by_record();
   uint32_t* n_collecting = ht_alloc("ht.status", ht_record_count() * sizeof *n_collecting);
   for (HtSlot slot = 1; slot < ht_slot_end; slot++) {
      if (ht_threads[slot].record != NULL)
         n_collecting[ht_threads[slot].record->id] += ht_threads[slot].collecting;
   }

   (as_json ? print_json_head : print_text_head)();
   uint32_t n_printed = 0;
   for (uint32_t i = 0; i < ht_record_count(); i++) {
      const HtThreadRecord* record = ht_record(i);
      if (record->n_running == 0 && record->series.live_bytes == 0)
         continue;
      if (as_json && n_printed++ > 0)
         add(",");
      (as_json ? add_json_thread : add_text_thread)(record, &counts[i], n_collecting[i]);
      add("\n");
   }
   if (as_json)
      add("]}\n");
   ht_sink_close();
   ht_free(n_collecting);
   ht_free(counts);
}
