/* The summary is one screen, however many threads and sites there are.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/formats/summary.h"

#include "engine/leaks/leaks.h"
#include "engine/model/accounting.h"
#include "engine/model/counters.h"
#include "engine/model/notes.h"
#include "engine/store/descriptors.h"
#include "engine/store/output.h"
#include "engine/formats/ranking.h"
#include "engine/formats/sink.h"
#include "engine/frames/tree.h"

#include "pub_tool_libcbase.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_options.h"

enum { MOST_THREADS = 10, MOST_SITES = 5, FRAMES_OF_A_SITE = 3 };
enum { LONGEST_NAME = 40, LONGEST_FUNCTION = 70 };

enum { NUMBER, LWP, NAME, AT_PEAK, OWN_PEAK, LIVE, ALLOCS, N_COLUMNS };

/* A line of the thread table, which owns its cells. */
typedef struct {
   HChar* cells[N_COLUMNS];
} Line;

/* Cuts it to a number of bytes, and leaves it fit for a terminal. */
static void shorten(HChar* text, SizeT most)
{
   if (VG_(strlen)(text) > most) {
      SizeT end = most - 3;
      while (end > 0 && (text[end] & 0xC0) == 0x80)
         end--;
      VG_(strcpy)(text + end, "...");
   }
   ht_make_printable(text);
}

/* Takes over `name`. `row` is NULL for a sum of rows. */
static Line line_of(const HtRow* row, HChar* name, const HtCounts* counts)
{
   shorten(name, LONGEST_NAME);
   return (Line){{
      [NUMBER] = row ? ht_format("%u", row->number) : ht_copy_string(""),
      [LWP] = row && row->lwp ? ht_format("%u", row->lwp) : ht_copy_string(row ? "-" : ""),
      [NAME] = name,
      [AT_PEAK] = ht_format("%'llu", (ULong)counts->of[HT_PEAK_BYTES]),
      [OWN_PEAK] = row ? ht_format("%'llu", (ULong)row->peak_bytes) : ht_copy_string(""),
      [LIVE] = ht_format("%'llu", (ULong)counts->of[HT_LIVE_BYTES]),
      [ALLOCS] = ht_format("%'llu", (ULong)counts->of[HT_ALLOCS]),
   }};
}

static HChar* label_of(const HtRow* row)
{
   const HChar* name = row->name ? ht_text(row->name) : "?";
   return row->shared ? ht_format("%u x %s", row->n_threads, name) : ht_copy_string(name);
}

static UInt width_of(const HChar* text)
{
   UInt width = 0;
   for (; *text; text++)
      width += (*text & 0xC0) != 0x80;
   return width;
}

static void print_cells(HtPrinter print, const HChar* const* cells, const UInt* widths)
{
   for (UInt column = 0; column < N_COLUMNS; column++) {
      print("%s%s",
            column == NAME     ? "  "
            : column == NUMBER ? ""
                               : " ",
            column == NAME ? cells[column] : "");
      for (UInt width = width_of(cells[column]); width < widths[column]; width++)
         print(" ");
      print("%s", column == NAME ? "" : cells[column]);
   }
   print("\n");
}

/* Frees the lines' cells. */
static void print_table(HtPrinter print, const Line* lines, size_t n_lines)
{
   static const HChar* const headings[N_COLUMNS] = {"thread",   "LWP",  "name",  "at the peak",
                                                    "own peak", "live", "allocs"};
   UInt widths[N_COLUMNS] = {6, 7, 20, 13, 13, 13, 11};
   for (size_t i = 0; i < n_lines; i++)
      for (UInt column = 0; column < N_COLUMNS; column++)
         widths[column] = VG_MAX(widths[column], width_of(lines[i].cells[column]));
   print_cells(print, headings, widths);
   for (size_t i = 0; i < n_lines; i++) {
      print_cells(print, (const HChar* const*)lines[i].cells, widths);
      for (UInt column = 0; column < N_COLUMNS; column++)
         ht_free(lines[i].cells[column]);
   }
}

void ht_summary_print_threads(HtPrinter print, UInt most)
{
   HtCounts* counts = ht_counts_by_row();
   uint32_t* ranking = ht_rows_by_peak();
   HT_VECTOR(Line) lines = {0};
   HtCounts total = {0}, others = {0};
   UInt n_others = 0;
   for (uint32_t rank = 0; rank < ht_row_count(); rank++) {
      const HtRow* row = ht_row(ranking[rank]);
      ht_counts_add(&total, &counts[row->index]);
      if (rank < most || ht_row_count() == most + 1) {
         *ht_push(lines) = line_of(row, label_of(row), &counts[row->index]);
      } else {
         ht_counts_add(&others, &counts[row->index]);
         n_others += row->n_threads;
      }
   }
   if (n_others > 0)
      *ht_push(lines) = line_of(NULL, ht_format("%'u others", n_others), &others);
   if (ht_row_count() > 1)
      *ht_push(lines) = line_of(NULL, ht_copy_string("all threads"), &total);
   print_table(print, lines.at, lines.n);
   ht_free(lines.at);
   ht_free(ranking);
   ht_free(counts);
}

/* A template's name starts with its result's type. */
static Bool is_in_namespace(const HChar* function, const HChar* prefix)
{
   const HChar* end = function + VG_(strcspn)(function, "<(");
   while (end > function && end[-1] != ' ')
      end--;
   return VG_STREQN(VG_(strlen)(prefix), end, prefix);
}

/* The frames of containers would fill every line with the same words. Of the C library's, only the
 * function that the program called says much. */
static Bool is_library_detail(HtNode node)
{
   const HtFrame* frame = ht_frame(node.frame);
   if (ht_frame_is_in_runtime(frame) && node.caller != HT_NONE &&
       ht_frame_is_in_runtime(ht_frame(ht_node(node.caller).frame)))
      return True;
   const HChar* file = ht_text(frame->file);
   const HChar* function = ht_text(frame->function);
   /* Where the core misses an inlined call, the user's own function has a header's line. */
   const Bool is_users = frame->kind == HT_FRAME_REAL && function && function[0] != '_' &&
                         !VG_(strstr)(function, "std::") && !VG_STREQN(8, function, "operator");
   return (file &&
           ((VG_(strstr)(file, "/include/c++/") && !is_users) || VG_STREQN(7, file, "/rustc/"))) ||
          (function &&
           (is_in_namespace(function, "std::") || is_in_namespace(function, "__gnu_cxx::")));
}

static void print_frame(const HChar* lead, const HtFrame* frame)
{
   HChar* function = ht_copy_string(ht_frame_label(frame));
   shorten(function, LONGEST_FUNCTION);
   HChar* line = frame->file ? ht_format("%s (%s:%u)", function,
                                         ht_last_component(ht_text(frame->file)), frame->line)
                 : frame->function && frame->object != HT_NONE
                    ? ht_format("%s (in %s)", function,
                                ht_last_component(ht_text(ht_object(frame->object)->path)))
                    : ht_copy_string(function);
   ht_make_printable(line);
   VG_(umsg)("       %s %s\n", lead, line);
   ht_free(line);
   ht_free(function);
}

static uint32_t innermost_in_script(uint32_t node)
{
   while (node != HT_NONE && ht_frame(ht_node(node).frame)->kind != HT_FRAME_SCRIPT)
      node = ht_node(node).caller;
   return node;
}

static void print_stack(uint32_t innermost)
{
   uint32_t node = innermost;
   while (node != HT_NONE && is_library_detail(ht_node(node)))
      node = ht_node(node).caller;
   if (node == HT_NONE ||
       (ht_node(node).caller == HT_NONE && ht_frame_is_in_runtime(ht_frame(ht_node(node).frame))))
      node = innermost;
   if (node == HT_NONE)
      VG_(umsg)("       (no frame is left after --alloc-fn)\n");
   const uint32_t in_script = innermost_in_script(node);
   for (UInt i = 0; i < FRAMES_OF_A_SITE && node != HT_NONE; i++, node = ht_node(node).caller)
      print_frame(i == 0 ? "at" : "by", ht_frame(ht_node(node).frame));
   /* A script's author looks for a line of the script, however far out. A caller's node is lower.
    */
   if (node != HT_NONE && in_script <= node)
      print_frame(in_script == node ? "by" : "... by", ht_frame(ht_node(in_script).frame));
}

/* Sites with one node count as one here, so that a pool of workers takes one place. */
static void print_sites_at(uint32_t node, uint64_t bytes)
{
   Bool* holds = ht_alloc("ht.summary", ht_row_count() * sizeof *holds);
   const HtRow* row = NULL;
   UInt n_threads = 0;
   for (uint32_t site = 0; site < ht_site_count(); site++) {
      if (ht_site_node(site) != node || holds[ht_site(site)->row] ||
          ht_site_counts(site).of[HT_PEAK_BYTES] == 0)
         continue;
      row = ht_row(ht_site(site)->row);
      holds[row->index] = True;
      n_threads += row->n_threads;
   }
   ht_free(holds);
   const UInt per_mille = (UInt)((bytes * 1000 + ht_peak_bytes() / 2) / ht_peak_bytes());
   VG_(umsg)("%4u.%u%%  %'llu bytes, ", per_mille / 10, per_mille % 10, (ULong)bytes);
   if (n_threads == 1)
      VG_(umsg)("thread %u\n", row->number);
   else
      VG_(umsg)("%'u threads\n", n_threads);
   print_stack(node);
}

static void print_top_sites(void)
{
   /* By one more than the node, so that HT_NONE comes first. */
   uint64_t* bytes = ht_alloc("ht.summary", ((SizeT)ht_node_count() + 1) * sizeof *bytes);
   for (uint32_t site = 0; site < ht_site_count(); site++)
      bytes[ht_site_node(site) + 1] += ht_site_counts(site).of[HT_PEAK_BYTES];
   VG_(umsg)("\nTop sites at the peak:\n");
   for (UInt n = 0; n < MOST_SITES; n++) {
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
      if (VG_(clo_verbosity) == 0 && !VG_STREQ(ht_text(ht_note(i)->kind), "unmatched"))
         continue;
      HChar* text = ht_copy_string(ht_note(i)->text);
      ht_make_printable(text);
      VG_(umsg)("%sheapthr: %s\n", VG_(clo_verbosity) > 0 ? "\n" : "", text);
      ht_free(text);
   }
}

/* As a word for the shell that started the run. The caller frees it. */
static HChar* shell_word(const HChar* path)
{
   static const HChar plain[] =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+";
   const HChar* folder = VG_(get_startup_wd)();
   const SizeT length = folder ? VG_(strlen)(folder) : 0;
   if (folder && VG_STREQN(length, path, folder) && path[length] == '/' &&
       !VG_(strchr)("-/", path[length + 1]))
      path += length + 1;
   if (path[VG_(strspn)(path, plain)] == '\0')
      return ht_copy_string(path);

   HChar* word = ht_alloc("ht.summary", 4 * VG_(strlen)(path) + 3);
   HChar* end = word + VG_(sprintf)(word, "'");
   for (; *path; path++)
      end += *path == '\'' ? VG_(sprintf)(end, "'\\''") : VG_(sprintf)(end, "%c", *path);
   VG_(sprintf)(end, "'");
   ht_make_printable(word);
   return word;
}

static void print_commands(const HChar* path)
{
   if (path[0] != '/') {
      VG_(umsg)("\nThe profile went to the %s.\n", path);
      return;
   }
   struct vg_stat status;
   if (!sr_isError(VG_(stat)(path, &status)) && !VKI_S_ISREG(status.mode))
      return;
   HChar* word = shell_word(path);
   VG_(umsg)("\nTo see more:  heapthr_print %s\n", word);
   VG_(umsg)("              kcachegrind %s\n", word);
   ht_free(word);
}

void ht_summary_print(void)
{
   /* A child that only tried to start another program wrote nothing, and has nothing to say. */
   if (!ht_output_path() && !ht_output_error())
      return;
   if (VG_(clo_verbosity) == 0) {
      print_notes();
      return;
   }
   ht_tree_update();
   const ULong peak_ms = ht_peak_time_us() / 1000;
   VG_(umsg)("The heap peaked at %'llu bytes, %llu.%03llu s into the run.\n\n",
             (ULong)ht_peak_bytes(), peak_ms / 1000, peak_ms % 1000);
   ht_summary_print_threads(VG_(umsg), MOST_THREADS);
   if (ht_peak_bytes() > 0)
      print_top_sites();
   if (ht_feature_is_on(HT_LEAK_CHECK)) {
      VG_(umsg)("\n");
      ht_leaks_print_summary(VG_(umsg));
   }
   print_notes();
   if (!ht_output_last_write()->failed)
      print_commands(ht_output_path());
}
