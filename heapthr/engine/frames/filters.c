/* Matches function names against the patterns of --alloc-fn and --ignore-fn.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/frames/filters.h"

#include "pub_tool_libcbase.h"
#include "pub_tool_seqmatch.h"

typedef struct {
   const HChar* whole;
   /* The core knows an inlined function only by its own name: `get` for `Pool::get(int)`. This is
    * that part of the pattern, or NULL if it is too wild to tell one function from another. */
   const HChar* own_name;
} Pattern;

typedef HT_VECTOR(Pattern) Patterns;

struct HtFilters ht_filters;
static Patterns alloc_fns, ignore_fns;

/* Where a program has its own, they are left out as the preload's are. */
static const HChar* const allocators[] = {
   "malloc", "calloc",  "realloc",        "reallocarray",  "memalign",
   "valloc", "pvalloc", "posix_memalign", "aligned_alloc",
};

/* A copy of a name without its parameters and what follows them. The caller frees it. */
static HChar* without_parameters(const HChar* name)
{
   HChar* copy = ht_copy_string(name);
   HChar* at = VG_(strrchr)(copy, ')');
   if (!at || VG_(strstr)(at, "::"))
      return copy;
   for (Int depth = 0; at > copy; at--) {
      depth += (*at == ')') - (*at == '(');
      if (depth == 0) {
         *at = '\0';
         break;
      }
   }
   return copy;
}

static const HChar* without_scope(const HChar* name)
{
   Int depth = 0;
   for (const HChar* at = name; *at; at++) {
      depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
      if (depth == 0 && at[0] == ':' && at[1] == ':')
         name = at + 2;
   }
   return name;
}

static void add(Patterns* patterns, const HChar* pattern)
{
   HChar* whole = ht_copy_string(pattern);
   whole[VG_(strcspn)(whole, "@")] = '\0'; /* frames have no symbol versions */
   const HChar* own_name = without_scope(without_parameters(whole));
   *ht_push(*patterns) = (Pattern){whole, VG_(strpbrk)(own_name, "*?") ? NULL : own_name};
}

void ht_filters_add_alloc_fn(const HChar* pattern)
{
   add(&alloc_fns, pattern);
}

void ht_filters_add_ignore_fn(const HChar* pattern)
{
   add(&ignore_fns, pattern);
   ht_filters.any_ignored = True;
}

static Bool matches(const Patterns* patterns, HtLevels levels, uint32_t level)
{
   const HChar* name = ht_text(levels.at[level].function);
   if (!name || patterns->n == 0)
      return False;
   const Bool inlined = level + 1 < levels.n;
   HChar* bare = without_parameters(name);
   bare[VG_(strcspn)(bare, ".")] = '\0'; /* a compiler's copy, such as xmalloc.constprop.0 */
   Bool found = False;
   for (size_t i = 0; i < patterns->n && !found; i++) {
      const Pattern* pattern = &patterns->at[i];
      found = VG_(string_match)(pattern->whole, name) || VG_(string_match)(pattern->whole, bare) ||
              (inlined && pattern->own_name && VG_STREQ(pattern->own_name, name));
   }
   ht_free(bare);
   return found;
}

static Bool is_allocator(const HChar* name)
{
   if (!name)
      return False;
   for (UInt i = 0; i < HT_COUNT_OF(allocators); i++)
      if (VG_STREQ(name, allocators[i]))
         return True;
   /* Debug information calls the array form `operator new []`. */
   return VG_STREQN(12, name, "operator new") && (!name[12] || VG_(strchr)("([ ", name[12]));
}

uint32_t ht_filters_levels_left_out(HtLevels levels)
{
   uint32_t n = levels.n;
   while (n > 0 && !is_allocator(ht_text(levels.at[n - 1].function)) &&
          !matches(&alloc_fns, levels, n - 1))
      n--;
   return n;
}

static Bool is_ignored(HtStackFrames frames)
{
   for (UInt i = 0; i < frames.n_ips; i++) {
      const HtLevels levels = ht_levels_at(frames.epoch, frames.ips[i]);
      const uint32_t left_out = ht_filters_levels_left_out(levels);
      if (left_out == levels.n)
         continue;
      for (uint32_t level = left_out; level < levels.n; level++)
         if (matches(&ignore_fns, levels, level))
            return True;
      /* As in Massif, a frame with no name leaves the question to its caller. */
      if (levels.at[levels.n - 1].function)
         break;
   }
   return False;
}

void ht_filters_judge(HtStack stack)
{
   while (ht_filters.verdicts.n <= stack)
      *ht_push(ht_filters.verdicts) = HT_UNJUDGED;
   ht_filters.verdicts.at[stack] = is_ignored(ht_stack_frames(stack)) ? HT_IGNORED : HT_COUNTED;
}
