/* Telling allocators, the C++ library and the program's own operators apart, by their objects.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "hooks/originals.h"

#include "compat.h"
#include "heap/heap.h"

#include "pub_tool_libcbase.h"
#include "pub_tool_seqmatch.h"

static Bool bound, has_own_operators;
static const DebugInfo* allocator; /* the object whose malloc the program calls */

static struct {
   Addr original;
   Bool served;
} verdicts[64];

static const DebugInfo* object_at(Addr code)
{
   return VG_(find_DebugInfo)(VG_(current_DiEpoch)(), code);
}

static Bool has_soname(const DebugInfo* object, const HChar* pattern)
{
   const HChar* soname = object ? VG_(DebugInfo_get_soname)(object) : NULL;
   return soname && VG_(string_match)(pattern, soname);
}

static Bool is_cxx_library(const DebugInfo* object)
{
   return has_soname(object, "libstdc++.so*") || has_soname(object, "libc++.so*") ||
          has_soname(object, "libc++abi.so*");
}

void ht_originals_bind(const HtBindings* bindings)
{
   bound = True;
   allocator = object_at(bindings->malloc);
   for (SizeT i = 0; i < HT_COUNT_OF(bindings->operators); i++) {
      const DebugInfo* object = object_at(bindings->operators[i]);
      if (object && object != allocator && !is_cxx_library(object))
         has_own_operators = True;
   }
}

Bool ht_originals_are_bound(void)
{
   return bound;
}

Bool ht_serves_operator(Addr original)
{
   SizeT slot = original / 16 % HT_COUNT_OF(verdicts);
   if (HT_UNLIKELY(verdicts[slot].original != original)) {
      const DebugInfo* object = object_at(original);
      verdicts[slot].original = original;
      verdicts[slot].served = object == allocator || (is_cxx_library(object) && !has_own_operators);
   }
   return verdicts[slot].served;
}

Bool ht_may_be_foreign(Addr address, Addr original)
{
   return original && !ht_heap_owns(address) && !has_soname(object_at(original), "libc.so*");
}

void ht_originals_forget_range(Addr start, SizeT szB)
{
   for (SizeT i = 0; i < HT_COUNT_OF(verdicts); i++)
      if (verdicts[i].original - start < szB)
         verdicts[i].original = 0;
}
