/* What each verb does. An answer that starts with "error: " tells of a failure; heapthr_control
 * relies on that.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/control/verbs.h"

#include "engine/base/format.h"
#include "engine/control/status.h"
#include "engine/host/blocks.h"
#include "engine/host/memory.h"
#include "engine/leaks/leaks.h"
#include "engine/model/accounting.h"
#include "engine/model/labels.h"
#include "engine/model/notes.h"
#include "engine/model/pieces.h"
#include "engine/model/settings.h"
#include "engine/model/snapshots.h"
#include "engine/store/output.h"
#include "engine/track/blocks.h"
#include "engine/track/collect.h"
#include "engine/track/resident.h"
#include "engine/track/track.h"

#define answer(call, ...) ((call)->print ? ht_print((call)->print, __VA_ARGS__) : (void)0)

static uintptr_t status(const HtVerbCall* call)
{
   if (call->text != NULL && !ht_streq(call->text, "json"))
      answer(call, "error: status takes `json`, or no argument\n");
   else
      ht_status_print(call->print, call->text != NULL);
   return 0;
}

static uintptr_t write_profile(const HtVerbCall* call)
{
   if (ht_track_write(HT_WRITE_REQUEST, 0))
      answer(call, "wrote %s\n", ht_output_path());
   else
      answer(call, "error: the profile was not written: %s\n", ht_output_error());
   return 0;
}

/* Whoever takes a snapshot from outside wants to read it next. */
static void follow_snapshot(const HtVerbCall* call, const char* name)
{
   if (!call->print)
      return;
   if (name != NULL)
      answer(call, "took snapshot %s\n", name);
   write_profile(call);
   if (name == NULL)
      answer(call, "error: took no snapshot: the limits are %d of one name, and %d in all\n",
             HT_MOST_SNAPSHOTS_OF_A_NAME, HT_MOST_NAMED_SNAPSHOTS);
}

static uintptr_t snapshot(const HtVerbCall* call)
{
   follow_snapshot(call, ht_track_snapshot(call->text ?: "snapshot"));
   return 0;
}

static void tell_of_no_search(const HtVerbCall* call, const char* why)
{
   answer(call, "error: no leak search was made: %s\n", why);
   if (call->print)
      return;
   char* text = ht_format("The program asked for a leak search, and none was made: %s.", why);
   ht_note_take("no-search", text);
}

static uintptr_t check_leaks(const HtVerbCall* call)
{
   const char* obstacle = ht_memory_hold();
   if (obstacle) {
      tell_of_no_search(call, obstacle);
      return 0;
   }
   ht_resident_measure();
   const char* name = ht_leaks_search(call->text ?: "leak-check");
   if (call->print || ht_clo.verbosity > 0)
      ht_leaks_print_summary(call->print ?: ht_show);
   follow_snapshot(call, name);
   return 0;
}

static uintptr_t start(const HtVerbCall* call)
{
   ht_collect_set_all(true);
   answer(call, "collection is on\n");
   return 0;
}

static uintptr_t stop(const HtVerbCall* call)
{
   ht_collect_set_all(false);
   answer(call, "collection is off\n");
   return 0;
}

static uintptr_t name_thread(const HtVerbCall* call)
{
   HtThreadRecord* record = ht_threads[call->slot].record;
   if (call->text != NULL) {
      record->name = ht_text_of(call->text);
      record->named_by_request = true;
   }
   return 0;
}

static uintptr_t set_label(const HtVerbCall* call)
{
   ht_thread_set_label(&ht_threads[call->slot], ht_label_of(call->text));
   return 0;
}

static uintptr_t thread_live_bytes(const HtVerbCall* call)
{
   return ht_threads[call->slot].record->series.live_bytes;
}

static HtTag tag_with_type(HtSiteId site, const char* type)
{
   HtTagParts parts = ht_tag_parts(ht_site(site)->tag);
   parts.type = ht_text_of(type);
   return ht_tag_of(parts);
}

/* For elements with a destructor, new[] returns the address that follows their count, which is
 * padded to their alignment. A count of 1 would match too much else. */
static uintptr_t start_of_array(uintptr_t address, const uintptr_t* word_before)
{
   HtBlock block;
   uintptr_t count = word_before ? *word_before : 0;
   if (!ht_heap_find_around(address, &block))
      return address;
   const size_t offset = address - block.address;
   const bool is_array =
      offset >= sizeof count && offset <= 64 && (offset & (offset - 1)) == 0 &&
      (word_before || ht_memory_read(&count, address - sizeof count, sizeof count)) && count > 1 &&
      (block.szB - offset) % count == 0;
   return is_array ? block.address : address;
}

static void type_piece(HtPiece* piece, uintptr_t address, const char* type)
{
   if (!ht_is_counted(piece->site))
      return;
   const HtBlock block = {address, piece->range.szB, piece->site};
   ht_piece_retag(piece, tag_with_type(piece->site, type));
   if (ht_clo.lifetimes)
      ht_blocks_observe_move(&block, piece->site,
                             piece->pool ? &piece->birth : ht_heap_birth(address));
   if (piece->pool == NULL)
      ht_heap_set_site(address, piece->site);
}

static void type_block(uintptr_t address, const char* type)
{
   HtBlock block;
   if (!ht_heap_find(address, &block)) {
      if (ht_clo.sample_szB || ht_process()->attached)
         return;
      ht_note_set("bad-type",
                  "The program gave HEAPTHR_SET_TYPE a pointer that is not the start of "
                  "a live block, so that type is missing. Pass the pointer that the "
                  "allocator returned.");
   } else if (ht_is_counted(block.site)) {
      const HtTag tag = tag_with_type(block.site, type);
      const HtSiteId site =
         ht_account_retag_run(block.site, tag, address, ht_blocks_behind(&block));
      ht_heap_set_site(address, site);
      if (ht_clo.lifetimes)
         ht_blocks_observe_move(&block, site, ht_heap_birth(address));
   }
}

static uintptr_t set_type(const HtVerbCall* call)
{
   uintptr_t address = call->address;
   if (call->text == NULL || address == 0 || ht_feature_is_on(HT_PAGES_AS_HEAP))
      return 0;
   if (ht_piece_at(address) == NULL)
      address = start_of_array(address, call->word_before);
   HtPiece* piece = ht_piece_at(address);
   if (piece != NULL)
      type_piece(piece, address, call->text);
   else
      type_block(address, call->text);
   return 0;
}

typedef struct {
   uintptr_t (*run)(const HtVerbCall* call);
   const char* command; /* NULL if only the program can ask for it */
   const char* operand; /* for the help; NULL if it takes none */
   const char* help;
} Verb;

static const Verb verbs[HT_N_VERBS] = {
   [HT_VERB_STATUS] = {status, "status", "[json]", "show what each thread holds"},
   [HT_VERB_SNAPSHOT] = {snapshot, "snapshot", "[NAME]", "take a snapshot, and write the profile"},
   [HT_VERB_START] = {start, "start", NULL, "count new blocks, in all threads"},
   [HT_VERB_STOP] = {stop, "stop", NULL, "stop counting new blocks"},
   [HT_VERB_WRITE] = {write_profile, "write", NULL, "write the profile"},
   [HT_VERB_LEAK_CHECK] = {check_leaks, "leak_check", "[NAME]",
                           "search for lost blocks, take a snapshot, and write the profile"},
   [HT_VERB_THREAD_NAME] = {.run = name_thread},
   [HT_VERB_THREAD_LIVE_BYTES] = {.run = thread_live_bytes},
   [HT_VERB_SET_TYPE] = {.run = set_type},
   [HT_VERB_LABEL] = {.run = set_label},
};

uintptr_t ht_verb_run(HtVerbId verb, const HtVerbCall* call)
{
   return verbs[verb].run(call);
}

/*--- Commands as text ---*/

static void print_help(HtPrinter* print)
{
   ht_print(print, "\nheapthr monitor commands:\n");
   for (const Verb* verb = verbs; verb < verbs + HT_N_VERBS; verb++) {
      if (verb->command == NULL)
         continue;
      char usage[32];
      ht_format_into(usage, sizeof usage, "%s %s", verb->command, verb->operand ?: "");
      ht_print(print, "  %-18s : %s\n", usage, verb->help);
   }
   ht_print(print, "\n");
}

static const char* skip_spaces(const char* text)
{
   return text + ht_strspn(text, " \t\n\r\f\v");
}

/* The only verb whose command starts with the first `length` characters of `word`, or -1. */
static int verb_spelled(const char* word, size_t length)
{
   int found = -1, n_found = 0;
   for (int id = 0; id < HT_N_VERBS; id++) {
      if (verbs[id].command != NULL && ht_strncmp(verbs[id].command, word, length) == 0) {
         found = id;
         n_found++;
      }
   }
   return n_found == 1 ? found : -1;
}

bool ht_verb_run_line(HtSlot slot, const char* line, HtPrinter* print)
{
   const char* word = skip_spaces(line);
   const size_t length = ht_strcspn(word, " \t");
   if (length > 0 && ht_strncmp("help", word, length) == 0) {
      print_help(print);
      return true;
   }
   const int id = verb_spelled(word, length);
   if (id < 0)
      return false;
   const char* operand = skip_spaces(word + length);
   if (*operand != '\0' && verbs[id].operand == NULL) {
      ht_print(print, "error: %s takes no argument\n", verbs[id].command);
      return true;
   }
   ht_verb_run(id, &(HtVerbCall){slot, *operand != '\0' ? operand : NULL, .print = print});
   return true;
}
