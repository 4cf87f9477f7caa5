/* Sums the sites by row, and prints the rows to gdb or vgdb.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/control/status.h"

#include "tool/host/clock.h"
#include "engine/model/accounting.h"
#include "engine/model/snapshots.h"
#include "engine/store/output.h"

#include "pub_tool_gdbserver.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_threadstate.h"

static const HtCounter shown[] = {HT_LIVE_BYTES, HT_LIVE_BLOCKS, HT_THREAD_PEAK_BYTES, HT_ALLOCS};

/* Each print is a packet and a system call, so a line is put together first. */
static HChar line[8 * VKI_PATH_MAX];
static UInt line_length;

#define add(...) \
   (line_length += VG_(snprintf)(line + line_length, sizeof line - line_length, __VA_ARGS__))

static void end_line(void)
{
   VG_(gdb_printf)("%s\n", line);
   line_length = 0;
}

/* As the inside of a JSON string, which is also safe on a terminal. */
static void add_escaped(const HChar* text)
{
   for (UInt i = 0; text != NULL && text[i] != '\0' && i < VKI_PATH_MAX; i++) {
      const UChar c = text[i];
      add(c < ' ' || c == 0x7f ? "\\u%04x" : c == '"' || c == '\\' ? "\\%c" : "%c", c);
   }
}

static void print_json_head(void)
{
   add("{\"pid\": %d, \"time_us\": %llu, \"live_bytes\": %llu, \"peak_bytes\": %llu, ",
       VG_(getpid)(), (ULong)ht_clock_now_us(), (ULong)ht_timeline.live_bytes,
       (ULong)ht_peak_bytes());
   add("\"snapshots\": %u, \"file\": \"", ht_snapshots_named());
   add_escaped(ht_output_path());
   add("\", \"threads\": [");
   end_line();
}

static void add_json_row(const HtRow* row, const HtCounts* counts, UInt n_collecting)
{
   add("{\"number\": %u, \"lwp\": ", row->number);
   add(row->lwp != 0 ? "%u" : "null", row->lwp);
   add(", \"running\": %u, \"collecting\": %u", row->n_running, n_collecting);
   for (UInt i = 0; i < HT_COUNT_OF(shown); i++)
      add(", \"%s\": %llu", ht_counters[shown[i]].key, (ULong)counts->of[shown[i]]);
   add(", \"name\": \"");
   add_escaped(ht_text(row->name));
   add("\"}");
}

static void print_text_head(void)
{
   add("process %d at %'llu ms: %'llu bytes live, peak %'llu", VG_(getpid)(),
       (ULong)ht_clock_now_us() / 1000, (ULong)ht_timeline.live_bytes, (ULong)ht_peak_bytes());
   end_line();
   add("thread      LWP  collect      live bytes          blocks        own peak          allocs"
       "  name");
   end_line();
}

static void add_text_row(const HtRow* row, const HtCounts* counts, UInt n_collecting)
{
   const HChar* state = row->n_running == 0 ? "ended" : n_collecting > 0 ? "on" : "off";
   add("%6u %8u  %-7s", row->number, row->lwp, state);
   for (UInt i = 0; i < HT_COUNT_OF(shown); i++)
      add(" %'15llu", (ULong)counts->of[shown[i]]);
   add("  ");
   add_escaped(ht_text(row->name));
}

void ht_status_print(Bool as_json)
{
   ht_output_prepare();
   HtCounts* counts = ht_counts_by_row();
   UInt* n_collecting = ht_alloc("ht.status", ht_row_count() * sizeof *n_collecting);
   for (ThreadId tid = 1; tid < VG_N_THREADS; tid++) {
      if (ht_threads[tid].row != NULL)
         n_collecting[ht_threads[tid].row->index] += ht_threads[tid].collecting;
   }

   (as_json ? print_json_head : print_text_head)();
   UInt n_printed = 0;
   for (uint32_t i = 0; i < ht_row_count(); i++) {
      const HtRow* row = ht_row(i);
      if (row->n_running == 0 && row->track.live_bytes == 0)
         continue;
      if (as_json && n_printed++ > 0)
         add(",");
      (as_json ? add_json_row : add_text_row)(row, &counts[i], n_collecting[i]);
      end_line();
   }
   if (as_json)
      VG_(gdb_printf)("]}\n");
   ht_free(n_collecting);
   ht_free(counts);
}
