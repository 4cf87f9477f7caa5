/* An entry matches if its patterns match the stack's innermost frames, one each, where "..." stands
 * for any number of frames. Each stack and class is judged once in a run.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/leaks/suppressions.h"

#include "engine/base/format.h"
#include "engine/host/library_kinds.h"
#include "engine/leaks/memcheck_stacks.h"
#include "engine/leaks/suppression_files.h"
#include "engine/model/settings.h"
#include "engine/model/sites.h"

/* Verdicts. Any higher one is FIRST_ENTRY plus the number of the entry that matches. */
enum { UNJUDGED, SHOWN, FIRST_ENTRY };

typedef struct {
   uint32_t of[HT_N_LEAK_CLASSES];
} Verdicts;

/* The allocator's frames, which come before those of the stack in hand. */
typedef struct {
   const char* names[2];
   uint32_t n;
} Top;

static HtSuppressions entries;
static HT_VECTOR(Verdicts) verdicts; /* by stack */

/* Valgrind's default suppressions are optional: a build without Valgrind has none. */
static void read_defaults_once(void)
{
   static bool done;
   if (!done && ht_clo.default_suppressions && ht_clo.valgrind_folder)
      ht_free(
         ht_suppression_file_read(ht_format("%s/default.supp", ht_clo.valgrind_folder), &entries));
   done = true;
}

void ht_suppressions_init(void)
{
   for (size_t i = 0; i < ht_clo.suppression_files.n; i++) {
      const char* fault = ht_suppression_file_read(ht_clo.suppression_files.at[i], &entries);
      if (fault)
         ht_refuse(NULL, fault);
   }
   /* By the time of the search, the program may have changed its root. */
   if (ht_clo.leak_check)
      read_defaults_once();
}

void ht_suppressions_begin_search(void)
{
   read_defaults_once();
   for (size_t i = 0; i < entries.n; i++)
      entries.at[i].blocks = entries.at[i].bytes = 0;
}

/*--- Matching ---*/

/* Whether a symbol has its version, as in fopen@@GLIBC_2.2.5, depends on the table that it is from.
 * So an exact name matches whatever the version. */
static bool function_matches(const char* glob, const char* symbol)
{
   const size_t length = ht_strcspn(symbol, "@");
   return ht_glob_matches(glob, symbol) ||
          (ht_strcspn(glob, "@") == length && ht_strncmp(glob, symbol, length) == 0);
}

/* Memcheck knows a file with as much of its folder as the compiler happened to record. */
static bool file_matches(const char* glob, const char* path)
{
   for (const char* slash; !ht_glob_matches(glob, path); path = slash + 1)
      if (!(slash = ht_strchr(path, '/')))
         return false;
   return true;
}

static bool frame_matches(const HtFramePattern* pattern, const HtMemcheckFrame* frame)
{
   if (pattern->kind == HT_BY_FUNCTION)
      return function_matches(pattern->glob, ht_text(frame->function) ?: "???");
   if (pattern->kind == HT_BY_OBJECT)
      return ht_glob_matches(pattern->glob, ht_text(frame->object) ?: "???");
   return (pattern->line == 0 || pattern->line == frame->line) &&
          file_matches(pattern->glob, ht_text(frame->file) ?: "???");
}

/* Under Memcheck, the allocator lies in Memcheck's own library. */
static bool allocator_matches(const HtFramePattern* pattern, const char* name)
{
   if (pattern->kind == HT_BY_FUNCTION)
      return ht_glob_matches(pattern->glob, name);
   if (pattern->kind == HT_BY_OBJECT)
      return ht_strstr(pattern->glob, "vgpreload_memcheck") ||
             ht_glob_matches(pattern->glob,
                             "/usr/libexec/valgrind/vgpreload_memcheck-amd64-linux.so");
   return ht_glob_matches(pattern->glob, "vg_replace_malloc.c");
}

/* Memcheck's generated entries may go on into the start-up code, and past it into words that are no
 * code at all, which they give as obj:*. */
static bool could_be_start_up(const HtFramePattern* pattern)
{
   static const char* const functions[] = {
      "(below main)", "__libc_start_main", "__libc_start_call_main", "call_init",
      "_start",       "_dl_start_user",
   };
   if (pattern->kind == HT_BY_OBJECT)
      return ht_streq(pattern->glob, "*") || ht_library_kind(pattern->glob) == HT_C_LIBRARY ||
             ht_library_kind(pattern->glob) == HT_DYNAMIC_LINKER;
   for (size_t i = 0; i < HT_COUNT_OF(functions) && pattern->kind == HT_BY_FUNCTION; i++)
      if (function_matches(pattern->glob, functions[i]))
         return true;
   return pattern->kind == HT_ANY_FRAMES;
}

/* For the patterns that are left when the recorded frames run out. Which start-up code ran is not
 * known, so after "..." only the name that fits all of it counts. */
static bool start_up_matches(const HtSuppression* entry, uint32_t first)
{
   const HtFramePattern* patterns = entry->patterns.at;
   if (first == 0 || !ht_memcheck_stack_lacks_start_up())
      return false;
   for (uint32_t i = first; i < entry->patterns.n; i++) {
      if (!could_be_start_up(&patterns[i]))
         return false;
      if (patterns[i - 1].kind == HT_ANY_FRAMES && patterns[i].kind != HT_ANY_FRAMES &&
          !ht_streq(patterns[i].glob, "(below main)"))
         return false;
   }
   return true;
}

/* After a mismatch, the latest "..." takes one more frame. No earlier one need be tried again. */
static bool matches_below(const HtSuppression* entry, Top top)
{
   uint32_t next = 0, depth = 0, retry = HT_NONE, retry_depth = 0;
   while (next < entry->patterns.n) {
      const HtFramePattern* pattern = &entry->patterns.at[next++];
      if (pattern->kind == HT_ANY_FRAMES) {
         retry = next;
         retry_depth = depth;
         continue;
      }
      const HtMemcheckFrame* frame = depth < top.n ? NULL : ht_memcheck_frame(depth - top.n);
      if (depth >= top.n && !frame)
         return start_up_matches(entry, next - 1);
      if (frame ? frame_matches(pattern, frame) : allocator_matches(pattern, top.names[depth])) {
         depth++;
      } else if (retry != HT_NONE) {
         next = retry;
         depth = ++retry_depth;
      } else {
         return false;
      }
   }
   return true;
}

static bool matches_allocator(const HtSuppression* entry, const HtMemcheckAllocator* allocator)
{
   const HtFramePattern* first = entry->patterns.at;
   while (first->kind == HT_ANY_FRAMES)
      first++;
   const char *name = allocator->name, *callee = allocator->callee;
   if (allocator_matches(first, name) && matches_below(entry, (Top){{name}, 1}))
      return true;
   return callee && allocator_matches(first, callee) &&
          (matches_below(entry, (Top){{callee}, 1}) ||
           matches_below(entry, (Top){{callee, name}, 2}));
}

static bool matches(const HtSuppression* entry, HtMemcheckAllocators allocators)
{
   for (uint32_t i = 0; i < allocators.n; i++)
      if (matches_allocator(entry, &allocators.at[i]))
         return true;
   /* A leading "..." may take in the allocator, whichever it is. */
   return entry->patterns.at->kind == HT_ANY_FRAMES && matches_below(entry, (Top){.n = 0});
}

static uint32_t judge(HtStack stack, HtLeakClass class)
{
   const HtMemcheckAllocators allocators = ht_memcheck_stack_open(stack);
   for (uint32_t i = 0; i < entries.n; i++)
      if (entries.at[i].classes >> class & 1 && matches(&entries.at[i], allocators))
         return FIRST_ENTRY + i;
   return SHOWN;
}

static HtSuppression* entry_for(HtSiteId site, HtLeakClass class)
{
   if (entries.n == 0 || !ht_is_counted(site))
      return NULL;
   const HtStack stack = ht_site(site)->stack;
   while (verdicts.n <= stack)
      *ht_push(verdicts) = (Verdicts){0};
   uint32_t* verdict = &verdicts.at[stack].of[class];
   if (*verdict == UNJUDGED)
      *verdict = judge(stack, class);
   return *verdict == SHOWN ? NULL : &entries.at[*verdict - FIRST_ENTRY];
}

bool ht_is_suppressed(HtSiteId site, HtLeakClass class)
{
   return entry_for(site, class) != NULL;
}

bool ht_suppressions_count(const HtBlock* block, HtLeakClass class)
{
   HtSuppression* entry = entry_for(block->site, class);
   if (entry) {
      entry->blocks++;
      entry->bytes += block->szB;
   }
   return entry != NULL;
}

/*--- Showing ---*/

void ht_suppressions_show_used(void)
{
   for (const HtSuppression* entry = entries.at; entry < entries.at + entries.n; entry++)
      if (entry->blocks > 0)
         ht_message("used_suppression: %s %s:%u suppressed: %'llu bytes in %'llu blocks\n",
                    entry->name, entry->file, entry->line, (unsigned long long)entry->bytes,
                    (unsigned long long)entry->blocks);
}

void ht_suppressions_show_new(HtStack stack, HtLeakClass class)
{
   /* Memcheck's stacks have 12 frames by default, and a longer entry would match none of them. */
   enum { MOST_CALLERS = 10 };
   const HtMemcheckAllocators allocators = ht_memcheck_stack_open(stack);
   const bool is_certain = allocators.n == 1 && !allocators.at->callee;
   char* text = ht_format("{\n   <insert_a_suppression_name_here>\n   Memcheck:Leak\n"
                          "   match-leak-kinds: %s\n   %s%s\n",
                          ht_leak_class_word(class), is_certain ? "fun:" : "...",
                          is_certain ? allocators.at->name : "");
   const HtMemcheckFrame* frame;
   for (uint32_t depth = 0; depth < MOST_CALLERS && (frame = ht_memcheck_frame(depth)); depth++) {
      const char* function = ht_text(frame->function);
      if (function)
         ht_append(&text, "   fun:%.*s%s\n", (int)ht_strcspn(function, "@"), function,
                   ht_strchr(function, '@') ? "*" : "");
      else
         ht_append(&text, "   obj:%s\n", ht_text(frame->object) ?: "*");
      if (function && ht_streq(function, "main"))
         break;
   }
   ht_append(&text, "}\n");
   ht_show_bare(text);
   ht_free(text);
}
