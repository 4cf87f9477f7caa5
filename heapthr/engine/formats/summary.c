/* The summary is one screen, however many threads and sites there are.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/formats/summary.h"

#include "engine/base/format.h"
#include "engine/base/linux.h"
#include "engine/formats/ranking.h"
#include "engine/formats/sink.h"
#include "engine/frames/libraries.h"
#include "engine/frames/tree.h"
#include "engine/host/process.h"
#include "engine/leaks/leaks.h"
#include "engine/model/accounting.h"
#include "engine/model/counters.h"
#include "engine/model/notes.h"
#include "engine/model/settings.h"

enum { MOST_THREADS = 10, MOST_SITES = 5, FRAMES_OF_A_SITE = 3 };
enum { LONGEST_NAME = 40, LONGEST_FUNCTION = 70 };

enum { NUMBER, LWP, NAME, AT_PEAK, OWN_PEAK, LIVE, ALLOCS, N_COLUMNS };

/* A line of the thread table, which owns its cells. */
typedef struct {
   char* cells[N_COLUMNS];
} Line;

/* Cuts `text` to `most` bytes, and makes it safe for a terminal. */
static void shorten(char* text, size_t most)
{
   if (ht_strlen(text) > most) {
      size_t end = most - 3;
      while (end > 0 && (text[end] & 0xC0) == 0x80)
         end--;
      ht_memmove(text + end, "...", sizeof "...");
   }
   ht_make_printable(text);
}

/* Takes over `name`. `record` is NULL for a sum of records. */
static Line line_of(const HtThreadRecord* record, char* name, const HtCounts* counts)
{
   shorten(name, LONGEST_NAME);
   return (Line){{
      [NUMBER] = record ? ht_format("%u", record->number) : ht_copy_string(""),
      [LWP] =
         record && record->lwp ? ht_format("%u", record->lwp) : ht_copy_string(record ? "-" : ""),
      [NAME] = name,
      [AT_PEAK] = ht_format("%'llu", (unsigned long long)counts->of[HT_PEAK_BYTES]),
      [OWN_PEAK] =
         record ? ht_format("%'llu", (unsigned long long)record->peak_bytes) : ht_copy_string(""),
      [LIVE] = ht_format("%'llu", (unsigned long long)counts->of[HT_LIVE_BYTES]),
      [ALLOCS] = ht_format("%'llu", (unsigned long long)counts->of[HT_ALLOCS]),
   }};
}

static char* label_of(const HtThreadRecord* record)
{
   const char* name = record->name ? ht_text(record->name) : "?";
   return record->shared ? ht_format("%u x %s", record->n_threads, name) : ht_copy_string(name);
}

static uint32_t width_of(const char* text)
{
   uint32_t width = 0;
   for (; *text; text++)
      width += (*text & 0xC0) != 0x80;
   return width;
}

static void print_cells(const char* const* cells, const uint32_t* widths)
{
   for (uint32_t column = 0; column < N_COLUMNS; column++) {
      ht_message("%s%s",
                 column == NAME     ? "  "
                 : column == NUMBER ? ""
                                    : " ",
                 column == NAME ? cells[column] : "");
      for (uint32_t width = width_of(cells[column]); width < widths[column]; width++)
         ht_message(" ");
      ht_message("%s", column == NAME ? "" : cells[column]);
   }
   ht_message("\n");
}

/* Frees the lines' cells. */
static void print_table(const Line* lines, size_t n_lines)
{
   static const char* const headings[N_COLUMNS] = {"thread",   "LWP",  "name",  "at the peak",
                                                   "own peak", "live", "allocs"};
   uint32_t widths[N_COLUMNS] = {6, 7, 20, 13, 13, 13, 11};
   for (size_t i = 0; i < n_lines; i++)
      for (uint32_t column = 0; column < N_COLUMNS; column++)
         widths[column] = HT_MAX(widths[column], width_of(lines[i].cells[column]));
   print_cells(headings, widths);
   for (size_t i = 0; i < n_lines; i++) {
      print_cells((const char* const*)lines[i].cells, widths);
      for (uint32_t column = 0; column < N_COLUMNS; column++)
         ht_free(lines[i].cells[column]);
   }
}

/* The threads with the highest own peaks, a line for the others, and the process. */
static void print_threads(void)
{
   HtCounts* counts = ht_counts_by_record();
   uint32_t* ranking = ht_records_by_peak();
   HT_VECTOR(Line) lines = {0};
   HtCounts total = {0}, others = {0};
   uint32_t n_others = 0;
   for (uint32_t rank = 0; rank < ht_record_count(); rank++) {
      const HtThreadRecord* record = ht_record(ranking[rank]);
      ht_counts_add(&total, &counts[record->id]);
      if (rank < MOST_THREADS || ht_record_count() == MOST_THREADS + 1) {
         *ht_push(lines) = line_of(record, label_of(record), &counts[record->id]);
      } else {
         ht_counts_add(&others, &counts[record->id]);
         n_others += record->n_threads;
      }
   }
   if (n_others > 0)
      *ht_push(lines) = line_of(NULL, ht_format("%'u others", n_others), &others);
   if (ht_record_count() > 1)
      *ht_push(lines) = line_of(NULL, ht_copy_string("all threads"), &total);
   print_table(lines.at, lines.n);
   ht_free(lines.at);
   ht_free(ranking);
   ht_free(counts);
}

/* The frames of containers would fill every line with the same words. Of the C library's, only the
 * function that the program called says much. */
static bool is_library_detail(HtNode node)
{
   const HtFrame* frame = ht_frame(node.frame);
   if (ht_frame_is_in_runtime(frame) && node.caller != HT_NONE &&
       ht_frame_is_in_runtime(ht_frame(ht_node(node.caller).frame)))
      return true;
   return frame->kind != HT_FRAME_SCRIPT &&
          ht_is_standard_library(ht_text(frame->function), ht_text(frame->file),
                                 frame->kind == HT_FRAME_INLINED);
}

static void print_frame(const char* lead, const HtFrame* frame)
{
   char* function = ht_copy_string(ht_frame_label(frame));
   shorten(function, LONGEST_FUNCTION);
   char* line = frame->file ? ht_format("%s (%s:%u)", function,
                                        ht_last_component(ht_text(frame->file)), frame->line)
                : frame->function && frame->object != HT_NONE
                   ? ht_format("%s (in %s)", function,
                               ht_last_component(ht_text(ht_object(frame->object)->path)))
                   : ht_copy_string(function);
   ht_make_printable(line);
   ht_message("       %s %s\n", lead, line);
   ht_free(line);
   ht_free(function);
}

static HtNodeId innermost_in_script(HtNodeId node)
{
   while (node != HT_NONE && ht_frame(ht_node(node).frame)->kind != HT_FRAME_SCRIPT)
      node = ht_node(node).caller;
   return node;
}

static void print_stack(uint32_t innermost)
{
   HtNodeId node = innermost;
   while (node != HT_NONE && is_library_detail(ht_node(node)))
      node = ht_node(node).caller;
   if (node == HT_NONE ||
       (ht_node(node).caller == HT_NONE && ht_frame_is_in_runtime(ht_frame(ht_node(node).frame))))
      node = innermost;
   if (node == HT_NONE)
      ht_message("       (no frame is left after --alloc-fn)\n");
   const HtNodeId in_script = innermost_in_script(node);
   for (uint32_t i = 0; i < FRAMES_OF_A_SITE && node != HT_NONE; i++, node = ht_node(node).caller)
      print_frame(i == 0 ? "at" : "by", ht_frame(ht_node(node).frame));
   /* A script's author looks for a line of the script, however far out. A caller's node has a lower
    * number than its callee's. */
   if (node != HT_NONE && in_script <= node)
      print_frame(in_script == node ? "by" : "... by", ht_frame(ht_node(in_script).frame));
}

/* Sites with one node count as one here, so that many workers of one kind take one place. */
static void print_sites_at(HtNodeId node, uint64_t bytes)
{
   bool* holds = ht_alloc("ht.summary", ht_record_count() * sizeof *holds);
   const HtThreadRecord* record = NULL;
   uint32_t n_threads = 0;
   for (HtSiteId site = 0; site < ht_site_count(); site++) {
      if (ht_site_node(site) != node || holds[ht_site(site)->record] ||
          ht_site_counts(site).of[HT_PEAK_BYTES] == 0)
         continue;
      record = ht_record(ht_site(site)->record);
      holds[record->id] = true;
      n_threads += record->n_threads;
   }
   ht_free(holds);
   const uint32_t per_mille = (uint32_t)((bytes * 1000 + ht_peak_bytes() / 2) / ht_peak_bytes());
   ht_message("%4u.%u%%  %'llu bytes, ", per_mille / 10, per_mille % 10, (unsigned long long)bytes);
   if (n_threads == 1)
      ht_message("thread %u\n", record->number);
   else
      ht_message("%'u threads\n", n_threads);
   print_stack(node);
}

static void print_top_sites(void)
{
   /* By one more than the node, so that HT_NONE comes first. */
   uint64_t* bytes = ht_alloc("ht.summary", ((size_t)ht_node_count() + 1) * sizeof *bytes);
   for (HtSiteId site = 0; site < ht_site_count(); site++)
      bytes[ht_site_node(site) + 1] += ht_site_counts(site).of[HT_PEAK_BYTES];
   ht_message("\nTop sites at the peak:\n");
   for (uint32_t n = 0; n < MOST_SITES; n++) {
      uint32_t top = 0;
      for (uint32_t i = 1; i <= ht_node_count(); i++)
         if (bytes[i] > bytes[top])
            top = i;
      if (n > 0 && bytes[top] <= ht_peak_bytes() / 100)
         break;
      print_sites_at(top - 1, bytes[top]);
      bytes[top] = 0;
   }
   ht_free(bytes);
}

/* A note stays on one line, so that a search of the log finds any of its phrases. */
static void print_notes(void)
{
   for (uint32_t i = 0; i < ht_note_count(); i++) {
      /* An option that never took effect is an error, which -q lets through. */
      if (ht_clo.verbosity == 0 && !ht_streq(ht_text(ht_note(i)->kind), "unmatched"))
         continue;
      char* text = ht_copy_string(ht_note(i)->text);
      ht_make_printable(text);
      ht_message("%sheapthr: %s\n", ht_clo.verbosity > 0 ? "\n" : "", text);
      ht_free(text);
   }
}

/* As a word for the shell that started the run. The caller frees it. */
static char* shell_word(const char* path)
{
   static const char plain[] =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+";
   const char* folder = ht_process()->folder;
   const size_t length = folder ? ht_strlen(folder) : 0;
   if (folder && ht_starts_with(path, folder) && path[length] == '/' &&
       !ht_strchr("-/", path[length + 1]))
      path += length + 1;
   if (path[ht_strspn(path, plain)] == '\0')
      return ht_copy_string(path);

   char* word = ht_copy_string("'");
   for (; *path; path++)
      ht_append(&word, *path == '\'' ? "'\\''" : "%c", *path);
   ht_append(&word, "'");
   ht_make_printable(word);
   return word;
}

static void print_commands(const char* path)
{
   if (path[0] != '/') {
      ht_message("\nThe profile went to the %s.\n", path);
      return;
   }
   HtFileStatus status;
   if (ht_stat(path, &status) == 0 && !S_ISREG(status.mode))
      return;
   char* word = shell_word(path);
   ht_message("\nTo see more:  heapthr_print %s\n", word);
   ht_message("              kcachegrind %s\n", word);
   ht_free(word);
}

void ht_summary_print(const char* path)
{
   if (ht_clo.verbosity == 0) {
      print_notes();
      return;
   }
   ht_tree_update();
   const unsigned long long peak_ms = ht_peak_time_us() / 1000;
   ht_message("The heap peaked at %'llu bytes, %llu.%03llu s into the run.\n\n",
              (unsigned long long)ht_peak_bytes(), peak_ms / 1000, peak_ms % 1000);
   print_threads();
   if (ht_peak_bytes() > 0)
      print_top_sites();
   if (ht_feature_is_on(HT_LEAK_CHECK)) {
      ht_message("\n");
      ht_leaks_print_summary(ht_show);
   }
   print_notes();
   if (path)
      print_commands(path);
}
