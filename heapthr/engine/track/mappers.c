/* Each stack is looked at once, since that takes a search of the symbols.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/track/mappers.h"

#include "engine/model/containers.h"
#include "engine/frames/frames.h"
#include "tool/host/numbers.h"

#include "pub_tool_debuginfo.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_seqmatch.h"

typedef struct {
   HtStack whole, from_caller;
   HtMapper mapper;
} Verdict;

static HT_VECTOR(Verdict) verdicts;
static HtIndex by_stack;

static Bool matches_any(const HChar* text, const HChar* const* patterns)
{
   while (*patterns && !VG_(string_match)(*patterns, text))
      patterns++;
   return *patterns != NULL;
}

static const HChar* const libc_files[] = {"libc.so*", "libc-2.*", "libpthread*", "ld-musl*", NULL};
static const HChar* const linker_files[] = {"ld-linux*", "ld-2.*", "ld.so*", NULL};

/* "" for code outside any object. */
static const HChar* file_of(HtStackFrames frames, UInt i)
{
   const DebugInfo* object = VG_(find_DebugInfo)(frames.epoch, frames.ips[i]);
   return object ? ht_last_component(VG_(DebugInfo_get_filename)(object)) : "";
}

static Bool is_wrapper(HtStackFrames frames, UInt i)
{
   static const HChar* const wrappers[] = {"mmap",     "mmap64",           "mremap", "munmap",
                                           "mprotect", "pkey_mprotect",    "brk",    "sbrk",
                                           "syscall",  "dl_sysinfo_int80", NULL};
   const HChar* function;
   /* On x86, every system call goes through a stub of the linker's, which may have no symbol. */
   if (!VG_(get_fnname)(frames.epoch, frames.ips[i], &function))
      return i == 0 && matches_any(file_of(frames, i), linker_files);
   HChar name[32];
   while (*function == '_')
      function++;
   VG_(strlcpy)(name, function, sizeof name);
   name[VG_(strcspn)(name, "@")] = '\0';
   return matches_any(name, wrappers);
}

static Verdict judge(HtStack whole)
{
   const HtStackFrames frames = ht_stack_frames(whole);
   Verdict verdict = {whole, whole, HT_MAPPER_OTHER};
   if (frames.n_ips == 0)
      return verdict;
   /* A wrapper may call on other code of libc, which goes with it. */
   UInt caller = 0;
   for (UInt i = 0; i + 1 < frames.n_ips; i++) {
      if (is_wrapper(frames, i))
         caller = i + 1;
      else if (i > caller || !matches_any(file_of(frames, i), libc_files))
         break;
   }
   const HChar* file = file_of(frames, caller);
   if (matches_any(file, linker_files))
      verdict.mapper = HT_MAPPER_LINKER;
   else if (matches_any(file, libc_files) || VG_STREQ(file, file_of(frames, 0)))
      verdict.mapper = HT_MAPPER_LIBC;
   verdict.from_caller = ht_number_stack(frames.ips + caller, frames.n_ips - caller, frames.cut);
   return verdict;
}

static Verdict verdict_for(ThreadId tid)
{
   const HtStack whole = ht_stack_of_thread(tid);
   const uint32_t hash = ht_hash(whole, 0);
   for (HtProbe probe = ht_index_probe(&by_stack, hash); ht_index_next(&probe);)
      if (verdicts.at[probe.number].whole == whole)
         return verdicts.at[probe.number];
   const Verdict verdict = judge(whole);
   ht_index_add(&by_stack, hash, (uint32_t)verdicts.n);
   *ht_push(verdicts) = verdict;
   return verdict;
}

HtStack ht_stack_of_mapper(ThreadId tid)
{
   return verdict_for(tid).from_caller;
}

HtMapper ht_mapper_of(ThreadId tid)
{
   return verdict_for(tid).mapper;
}

HtText ht_library_of(HtStack stack)
{
   const HtStackFrames frames = ht_stack_frames(stack);
   for (UInt i = 0; i < frames.n_ips; i++) {
      HChar name[256];
      VG_(strlcpy)(name, file_of(frames, i), sizeof name);
      if (!name[0] || matches_any(name, libc_files))
         continue;
      HChar* version = VG_(strstr)(name, ".so.");
      if (version)
         version[sizeof ".so" - 1] = '\0';
      return ht_text_of(name);
   }
   return 0;
}
