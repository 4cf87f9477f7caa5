/* A perf map has a line for each range of code: its start and size in hexadecimal, then its name. A
 * runtime may write it as late as its exit, so a frame without a name is tried again at each write.
 * Code moves, so the last line that covers an address wins. Only the names in use are kept.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/frames/generated.h"

#include "engine/base/descriptors.h"
#include "engine/base/format.h"
#include "engine/base/linux.h"
#include "engine/frames/libraries.h"
#include "engine/frames/tree.h"
#include "engine/model/accounting.h"
#include "engine/model/counters.h"
#include "engine/model/notes.h"

enum { BUFFER_szB = 1 << 16, LEAST_PERCENT = 1 };

static HT_VECTOR(HtFrameId) unnamed; /* by address */
static HtFrameId n_frames_seen;
static uint64_t read_szB; /* so much of the map holds no name for any of them */
static bool has_cgo;

static bool is_unnamed(const HtFrame* frame)
{
   return frame->kind == HT_FRAME_REAL && frame->object == HT_NONE && !frame->function;
}

/* Go runs C code on another stack than the goroutine's. */
static bool is_cgo_switch(const HtFrame* frame)
{
   return frame->function && ht_starts_with(ht_text(frame->function), "runtime.asmcgocall");
}

static int compare_addresses(const void* a, const void* b)
{
   const uintptr_t first = ht_frame(*(const HtFrameId*)a)->offset;
   const uintptr_t second = ht_frame(*(const HtFrameId*)b)->offset;
   return (first > second) - (first < second);
}

static void take_new_frames(void)
{
   const size_t n_before = unnamed.n;
   for (; n_frames_seen < ht_frame_count(); n_frames_seen++) {
      has_cgo |= is_cgo_switch(ht_frame(n_frames_seen));
      if (is_unnamed(ht_frame(n_frames_seen)))
         *ht_push(unnamed) = n_frames_seen;
   }
   if (unnamed.n > n_before) {
      ht_sort(unnamed.at, unnamed.n, sizeof *unnamed.at, compare_addresses);
      read_szB = 0;
   }
}

/* Reads a number and the blanks after it. Returns what follows, or NULL if either is missing. */
static const char* after_hexadecimal(const char* text, uint64_t* number)
{
   text += ht_starts_with(text, "0x") ? 2 : 0;
   const size_t n_digits = ht_strspn(text, "0123456789abcdefABCDEF");
   const size_t n_blanks = ht_strspn(text + n_digits, " \t");
   *number = 0;
   for (size_t i = 0; i < n_digits; i++)
      *number =
         *number * 16 + (uint64_t)(text[i] <= '9' ? text[i] - '0' : (text[i] | ' ') - 'a' + 10);
   return n_digits > 0 && n_blanks > 0 ? text + n_digits + n_blanks : NULL;
}

static void take_line(const char* line)
{
   uint64_t start, szB;
   const char* rest = after_hexadecimal(line, &start);
   const char* name = rest ? after_hexadecimal(rest, &szB) : NULL;
   if (!name || !*name)
      return;
   size_t low = 0;
   for (size_t high = unnamed.n; low < high;) {
      const size_t middle = low + (high - low) / 2;
      if (ht_frame(unnamed.at[middle])->offset < start)
         low = middle + 1;
      else
         high = middle;
   }
   for (; low < unnamed.n && ht_frame(unnamed.at[low])->offset - start < szB; low++)
      ht_frame_set_function(unnamed.at[low], ht_text_of(name));
}

/* Returns the size of the whole lines. The runtime may be in the middle of the last. */
static size_t take_lines(char* text, size_t szB)
{
   size_t start = 0;
   for (size_t i = 0; i < szB; i++)
      if (text[i] == '\n') {
         text[i - (i > start && text[i - 1] == '\r')] = '\0';
         take_line(text + start);
         start = i + 1;
      }
   return start;
}

static void read_map(int fd, uint64_t file_szB)
{
   char* buffer = ht_alloc("ht.generated", BUFFER_szB);
   /* Java writes the whole file anew each time. */
   if (file_szB < read_szB || file_szB > INT32_MAX)
      read_szB = 0;
   while (read_szB < file_szB && ht_call(__NR_lseek, fd, read_szB, SEEK_SET) >= 0) {
      const long n = ht_call(__NR_read, fd, buffer, BUFFER_szB);
      const size_t whole_szB = n > 0 ? take_lines(buffer, (size_t)n) : 0;
      if (whole_szB == 0 && n < BUFFER_szB)
         break;
      read_szB += whole_szB ? whole_szB : BUFFER_szB;
   }
   ht_free(buffer);
}

/* A map from before the program's start is that of an earlier process with the same number. */
static bool name_from_map(void)
{
   int fd = ht_symbols_open_perf_map();
   HtFileStatus status;
   const bool found =
      fd >= 0 && ht_fstat(fd, &status) == 0 && S_ISREG(status.mode) &&
      (ht_process()->attached || status.mtime_s + 1 >= ht_process()->start_unix_us / 1000000);
   if (found)
      read_map(fd, status.size);
   ht_close(&fd);

   size_t n_left = 0;
   for (size_t i = 0; i < unnamed.n; i++)
      if (is_unnamed(ht_frame(unnamed.at[i])))
         unnamed.at[n_left++] = unnamed.at[i];
   unnamed.n = n_left;
   return found;
}

/* The percentage of the peak that is in stacks with a wanted frame. */
static uint32_t percent_under(bool (*is_wanted)(const HtFrame*))
{
   bool* is_under = ht_alloc("ht.generated", ht_node_count() + 1);
   for (HtNodeId id = 0; id < ht_node_count(); id++) {
      const HtNode node = ht_node(id);
      is_under[id] =
         (node.caller != HT_NONE && is_under[node.caller]) || is_wanted(ht_frame(node.frame));
   }
   uint64_t bytes = 0;
   for (HtSiteId site = 0; site < ht_site_count(); site++)
      if (ht_site_node(site) != HT_NONE && is_under[ht_site_node(site)])
         bytes += ht_site_counts(site).of[HT_PEAK_BYTES];
   ht_free(is_under);
   return bytes ? (uint32_t)((bytes * 100 + ht_peak_bytes() / 2) / ht_peak_bytes()) : 0;
}

static const char* way_to_a_map(void)
{
   static const struct {
      const char *object, *advice;
   } runtimes[] = {
      {"libjvm.so", "Run Java with -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions "
                    "-XX:+DumpPerfMapAtExit"},
      {"node", "Run Node.js with --perf-basic-prof --interpreted-frames-native-stack"},
      {"libnode.so*", "Run Node.js with --perf-basic-prof --interpreted-frames-native-stack"},
      {"libcoreclr.so", "Run .NET with DOTNET_PerfMapEnabled=1"},
   };
   for (HtObjectId object = 0; object < ht_object_count(); object++)
      for (size_t i = 0; i < HT_COUNT_OF(runtimes); i++)
         if (ht_glob_matches(runtimes[i].object,
                             ht_last_component(ht_text(ht_object(object)->path))))
            return runtimes[i].advice;
   return "Have the runtime write /tmp/perf-PID.map, as for perf";
}

static void refresh_unnamed_note(bool has_map)
{
   const uint32_t percent = unnamed.n > 0 ? percent_under(is_unnamed) : 0;
   char* text = NULL;
   if (percent >= LEAST_PERCENT) {
      ht_append(&text,
                "%u%% of the peak is under code that was generated at run time, whose "
                "frames are bare addresses, and where stacks may end early. ",
                percent);
      if (has_map)
         ht_append(&text, "The runtime's perf map doesn't list that code.");
      else
         ht_append(&text, "%s, and they get their names.", way_to_a_map());
   }
   ht_note_take("generated-code", text);
}

static void refresh_cgo_note(void)
{
   const uint32_t percent = has_cgo ? percent_under(is_cgo_switch) : 0;
   char* text = NULL;
   if (percent >= LEAST_PERCENT)
      text = ht_format("%u%% of the peak has stacks that end early, at cgo: Go calls C on another "
                       "stack, so the Go callers of runtime.asmcgocall are missing. Go's own heap "
                       "is not in malloc blocks; its pprof shows that.",
                       percent);
   ht_note_take("cgo", text);
}

void ht_generated_code_refresh(void)
{
   take_new_frames();
   refresh_unnamed_note(unnamed.n > 0 && name_from_map());
   refresh_cgo_note();
}
