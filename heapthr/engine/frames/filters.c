/* Matches function names against the patterns of --alloc-fn and --ignore-fn.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/frames/filters.h"

#include "engine/frames/patterns.h"

struct HtFilters ht_filters;

/* Where a program defines these itself, their frames are left out, as the preload's are. */
static const char* const allocators[] = {
   "malloc", "calloc",  "realloc",        "reallocarray",  "memalign",
   "valloc", "pvalloc", "posix_memalign", "aligned_alloc",
};

void ht_filters_init(void)
{
   ht_filters.any_ignored = ht_patterns_exist(HT_IGNORE_FN);
}

static bool matches(HtPatternUse use, HtLevels levels, uint32_t level)
{
   if (!levels.at[level].function || !ht_patterns_exist(use))
      return false;
   HtFunctionName name = ht_function_name_parse(levels.at[level].function);
   const bool found = ht_patterns_match(use, &name, level + 1 < levels.n);
   ht_function_name_free(&name);
   return found;
}

bool ht_is_allocator_function(const char* name)
{
   if (!name)
      return false;
   for (uint32_t i = 0; i < HT_COUNT_OF(allocators); i++)
      if (ht_streq(name, allocators[i]))
         return true;
   /* Debug information calls the array form `operator new []`. */
   return ht_starts_with(name, "operator new") && (!name[12] || ht_strchr("([ ", name[12]));
}

uint32_t ht_filters_levels_left_out(HtLevels levels)
{
   uint32_t n = 0;
   for (uint32_t level = 0; level < levels.n; level++)
      if (matches(HT_ALLOC_FN, levels, level) ||
          ht_is_allocator_function(levels.at[level].function))
         n = level + 1;
   return n;
}

static bool is_ignored(HtStackFrames frames)
{
   for (uint32_t i = 0; i < frames.n_ips; i++) {
      const HtLevels levels = ht_symbols_levels_at(frames.epoch, frames.ips[i]);
      const uint32_t left_out = ht_filters_levels_left_out(levels);
      if (left_out == levels.n)
         continue;
      bool found = false;
      for (uint32_t level = left_out; level < levels.n; level++)
         found |= matches(HT_IGNORE_FN, levels, level);
      if (found)
         return true;
      /* As in Massif, a frame with no name leaves the question to its caller. */
      if (levels.at[levels.n - 1].function)
         break;
   }
   return false;
}

void ht_filters_judge(HtStack stack)
{
   while (ht_filters.verdicts.n <= stack)
      *ht_push(ht_filters.verdicts) = HT_UNJUDGED;
   ht_filters.verdicts.at[stack] = is_ignored(ht_stack_frames(stack)) ? HT_IGNORED : HT_COUNTED;
}
