/* A map of the segments that known addresses lie in lets the many mappings that hold no code come
 * and go at the cost of one look-up.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/host/code.h"

#include "engine/model/containers.h"
#include "engine/model/texts.h"
#include "tool/compat.h"
#include "tool/host/rules.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_debuginfo.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_mallocfree.h"
#include "pub_tool_options.h"
#include "pub_tool_rangemap.h"

static RangeMap* segments;             /* 1 where there may be a known address, 0 elsewhere */
static HT_VECTOR(HtText) interpreters; /* their paths */

/* makecontext fakes a return to this function's first byte, so `ip` lies in its neighbour. */
static Bool starts_a_context(DiEpoch epoch, Addr ip)
{
   const HChar* function;
   return VG_(get_fnname_if_entry)(epoch, ip + 1, &function) &&
          VG_(strcmp)(function, "__start_context") == 0;
}

/* The dynamic linker's entry calls every library's constructors. It has no function symbol, but on
 * amd64 it is the only code there without call frame information. */
static Bool starts_the_linker(Addr ip)
{
#if defined(VGA_amd64)
   return !VG_(has_CF_info)(ip);
#else
   return False;
#endif
}

static Bool is_interpreter(const HChar* path)
{
   for (SizeT i = 0; i < interpreters.n; i++)
      if (VG_STREQ(path, ht_text(interpreters.at[i])))
         return True;
   return False;
}

static HtRole role_at(Addr ip, const HChar* path)
{
   const HtObjectKind kind = ht_object_kind(path);
   const DiEpoch epoch = VG_(current_DiEpoch)();
   if ((kind == HT_IN_LOADER && starts_the_linker(ip)) ||
       (kind == HT_IN_LIBC && starts_a_context(epoch, ip)))
      return HT_ROLE_BEYOND;
   /* A search for a symbol visits every library. */
   const HChar* function;
   if (!ht_role_needs_function(kind) || !VG_(get_fnname)(epoch, ip, &function))
      function = NULL;
   const HtRole role = ht_role_of(kind, function, VG_(clo_show_below_main));
   return role == HT_ROLE_PLAIN && is_interpreter(path) ? HT_ROLE_INTERPRETER : role;
}

static __attribute__((noinline)) HtCode learn(Addr ip)
{
   const NSegment* segment = VG_(am_find_nsegment)(ip);
   /* mprotect can make the address executable without notice, so this answer is not remembered. */
   if (ip == 0 || !segment || !segment->hasX)
      return (HtCode){.role = HT_ROLE_BEYOND, .stray = True};
   /* Any allocation of ours may add a segment, and so move this one in the core's array. */
   const Addr start = segment->start, end = segment->end;
   const HChar* path = VG_(am_get_filename)(segment);
   UWord first, last, known;
   VG_(lookupRangeMap)(&first, &last, &known, segments, ip);
   if (!known)
      VG_(bindRangeMap)(segments, start, end, 1);

   const HtCode code = {.role = role_at(ip, path), .rule = ht_rule_at(ip)};
   ht_code_add(ip, code);
   return code;
}

HtCode ht_code_at(uintptr_t ip)
{
   const HtCode code = ht_code_find(ip);
   return HT_UNLIKELY(code.stray) ? learn(ip) : code;
}

void* ht_code_memory(size_t szB)
{
   return ht_alloc("ht.stacks.code", szB);
}

void ht_code_init(void)
{
   segments = VG_(newRangeMap)(VG_(malloc), "ht.stacks.segments", VG_(free), 0);
}

static void forget_all(void)
{
   ht_code_forget();
   VG_(deleteRangeMap)(segments);
   ht_code_init();
}

Bool ht_code_add_interpreter(const HChar* path)
{
   if (!path || is_interpreter(path))
      return False;
   *ht_push(interpreters) = ht_text_of(path);
   forget_all();
   return True;
}

Bool ht_code_forget_range(Addr start, SizeT szB)
{
   if (!segments || szB == 0)
      return False;
   UWord first, last, known;
   VG_(lookupRangeMap)(&first, &last, &known, segments, start);
   if (!known && szB - 1 <= last - start)
      return False;
   forget_all();
   return True;
}
