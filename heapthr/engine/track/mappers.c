/* Each stack is looked at once, since that takes a search of the symbols.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/track/mappers.h"

#include "engine/base/format.h"
#include "engine/frames/frames.h"
#include "engine/model/containers.h"
#include "engine/track/pushed.h"

typedef struct {
   HtStack whole, from_caller;
   HtMapper mapper;
} Verdict;

static HT_VECTOR(Verdict) verdicts;
static HtIndex by_stack;

static bool matches_any(const char* text, const char* const* patterns)
{
   while (*patterns && !ht_glob_matches(*patterns, text))
      patterns++;
   return *patterns != NULL;
}

/* "" for code outside any object. The next call may overwrite the result. */
static const char* file_of(HtStackFrames frames, uint32_t i)
{
   return ht_last_component(ht_symbols_locate(frames.epoch, frames.ips[i]).object.path ?: "");
}

static HtLibraryKind kind_of(HtStackFrames frames, uint32_t i)
{
   return ht_library_kind(file_of(frames, i));
}

static bool is_wrapper(HtStackFrames frames, uint32_t i)
{
   static const char* const wrappers[] = {"mmap",     "mmap64",           "mremap", "munmap",
                                          "mprotect", "pkey_mprotect",    "brk",    "sbrk",
                                          "syscall",  "dl_sysinfo_int80", NULL};
   const char* function = ht_symbols_function_at(frames.epoch, frames.ips[i]);
   /* On x86, every system call goes through a stub of the linker's, which may have no symbol. */
   if (!function)
      return i == 0 && kind_of(frames, i) == HT_DYNAMIC_LINKER;

   while (*function == '_')
      function++;

   return matches_any(function, wrappers);
}

static Verdict judge(HtStack whole)
{
   const HtStackFrames frames = ht_stack_frames(whole);
   Verdict verdict = {whole, whole, HT_MAPPER_OTHER};
   if (frames.n_ips == 0)
      return verdict;
   /* A wrapper may call on other code of libc, which goes with it. */
   uint32_t caller = 0;
   for (uint32_t i = 0; i + 1 < frames.n_ips; i++) {
      if (is_wrapper(frames, i))
         caller = i + 1;
      else if (i > caller || kind_of(frames, i) != HT_C_LIBRARY)
         break;
   }
   char* file = ht_copy_string(file_of(frames, caller));
   if (ht_library_kind(file) == HT_DYNAMIC_LINKER)
      verdict.mapper = HT_MAPPER_LINKER;
   else if (ht_library_kind(file) == HT_C_LIBRARY || ht_streq(file, file_of(frames, 0)))
      verdict.mapper = HT_MAPPER_LIBC;
   ht_free(file);
   verdict.from_caller = ht_stack_without_innermost(whole, caller);
   return verdict;
}

static Verdict verdict_for(HtSlot slot)
{
   const HtStack whole = ht_track_stack(slot);
   const uint32_t hash = ht_hash(whole, 0);
   for (HtProbe probe = ht_index_probe(&by_stack, hash); ht_index_next(&probe);)
      if (verdicts.at[probe.number].whole == whole)
         return verdicts.at[probe.number];
   const Verdict verdict = judge(whole);
   ht_index_add(&by_stack, hash, (uint32_t)verdicts.n);
   *ht_push(verdicts) = verdict;
   return verdict;
}

HtStack ht_stack_of_mapper(HtSlot slot)
{
   return verdict_for(slot).from_caller;
}

HtMapper ht_mapper_of(HtSlot slot)
{
   return verdict_for(slot).mapper;
}

HtText ht_library_of(HtStack stack)
{
   const HtStackFrames frames = ht_stack_frames(stack);
   for (uint32_t i = 0; i < frames.n_ips; i++) {
      char name[256];
      ht_format_into(name, sizeof name, "%s", file_of(frames, i));
      if (!name[0] || ht_library_kind(name) == HT_C_LIBRARY)
         continue;
      char* version = ht_strstr(name, ".so.");
      if (version)
         version[sizeof ".so" - 1] = '\0';
      return ht_text_of(name);
   }
   return 0;
}
