/* Telling allocators, the C++ library and the program's own operators apart, by their objects.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/hooks/operator_bindings.h"

#include "engine/frames/libraries.h"
#include "engine/model/containers.h"
#include "engine/model/notes.h"
#include "tool/compat.h"
#include "tool/heap/heap.h"

#include "pub_tool_libcbase.h"

typedef struct {
   Addr original;
   Bool served;
} Verdict;

static Bool bound;
static enum { UNKNOWN, ABSENT, PRESENT } own_operators;

/* A verdict takes a walk over an object's symbols, so all are kept, behind a cache. */
static HT_VECTOR(Verdict) verdicts;
static Verdict cache[64];

static const DebugInfo* object_at(Addr code)
{
   return VG_(find_DebugInfo)(VG_(current_DiEpoch)(), code);
}

/* Also for code outside the text section, where tcmalloc keeps its entries. */
static const DebugInfo* object_mapped_at(Addr code)
{
   const DebugInfo* object = object_at(code);
   const NSegment* segment = VG_(am_find_nsegment)(code);
   const HChar* path = segment ? VG_(am_get_filename)(segment) : NULL;
   if (object || !path)
      return object;
   while ((object = VG_(next_DebugInfo)(object)) &&
          !VG_STREQ(VG_(DebugInfo_get_filename)(object), path))
      continue;
   return object;
}

static HtLibraryKind kind_of(const DebugInfo* object)
{
   return ht_library_kind(object ? VG_(DebugInfo_get_soname)(object) : NULL);
}

static Bool is_cxx_library(const DebugInfo* object)
{
   return kind_of(object) == HT_CXX_LIBRARY;
}

static Bool exports(const DebugInfo* object, Bool (*is_wanted)(const HChar* name))
{
   for (Int i = 0, count = VG_(DebugInfo_syms_howmany)(object); i < count; i++) {
      const HChar *name, **aliases;
      Bool is_global;
      VG_(DebugInfo_syms_getidx)(object, i, NULL, NULL, &name, &aliases, NULL, NULL, &is_global);
      for (; is_global && name; name = aliases ? *aliases++ : NULL)
         if (is_wanted(name))
            return True;
   }
   return False;
}

static Bool is_malloc(const HChar* name)
{
   return VG_STREQ(name, "malloc");
}

static Bool is_operator(const HChar* name)
{
   return VG_STREQN(4, name, "_Znw") || VG_STREQN(4, name, "_Zna") || VG_STREQN(4, name, "_Zdl") ||
          VG_STREQN(4, name, "_Zda");
}

/* Where `malloc` is bound says less: that may be a stub in the program, or another allocator. */
static Bool is_allocator(const DebugInfo* object)
{
   return exports(object, is_malloc);
}

void ht_operators_bind(const HtBindings* bindings)
{
   bound = True;
   own_operators = ABSENT;
   for (SizeT i = 0; i < HT_COUNT_OF(bindings->operators) && own_operators != PRESENT; i++) {
      const DebugInfo* object = object_at(bindings->operators[i]);
      if (!object)
         own_operators = UNKNOWN;
      else if (!is_cxx_library(object))
         own_operators = PRESENT;
   }
}

/* A C++ library that comes with a plug-in is bound to the plug-in's operators, if it has any. */
static Bool has_own_operators(void)
{
   for (const DebugInfo* object = NULL;
        own_operators == UNKNOWN && (object = VG_(next_DebugInfo)(object));)
      if (!is_cxx_library(object) && exports(object, is_operator))
         own_operators = PRESENT;
   if (own_operators == UNKNOWN)
      own_operators = ABSENT;
   return own_operators == PRESENT;
}

Bool ht_operators_are_bound(void)
{
   return bound;
}

static __attribute__((noinline)) Verdict verdict_on(Addr original)
{
   for (size_t i = 0; i < verdicts.n; i++)
      if (verdicts.at[i].original == original)
         return verdicts.at[i];
   const DebugInfo* object = object_mapped_at(original);
   const Verdict verdict = {original, is_cxx_library(object) ? !has_own_operators()
                                                             : object && is_allocator(object)};
   *ht_push(verdicts) = verdict;
   if (!verdict.served && !is_cxx_library(object))
      ht_note_set(
         "own-new",
         "The program has its own operator new. Its blocks are counted only as far as it takes "
         "them from malloc: if it has a pool, annotate that as for Memcheck, or build without it.");
   return verdict;
}

Bool ht_serves_operator(Addr original)
{
   Verdict* cached = &cache[original / 16 % HT_COUNT_OF(cache)];
   if (HT_UNLIKELY(cached->original != original))
      *cached = verdict_on(original);
   return cached->served;
}

Bool ht_is_in_cxx_library(Addr original)
{
   return is_cxx_library(object_mapped_at(original));
}

Bool ht_may_be_foreign(Addr address, Addr original)
{
   return original && !ht_heap_owns(address) && kind_of(object_at(original)) != HT_C_LIBRARY;
}

void ht_operators_forget_range(Addr start, SizeT szB)
{
   for (size_t i = verdicts.n; i-- > 0;)
      if (verdicts.at[i].original - start < szB) {
         verdicts.at[i] = verdicts.at[--verdicts.n];
         VG_(memset)(cache, 0, sizeof cache);
      }
}
