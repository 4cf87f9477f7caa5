/* This is also the tool's side of unwind/walk.h and unwind/origin.h.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/host/core_walk.h"

#include "unwind/code.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_options.h"
#include "pub_tool_stacktrace.h"
#include "pub_tool_vki.h"

enum { SPARE_FRAMES = 8 }; /* for the preload's, and to see whether the stack is cut */

#if defined(VGA_amd64)

Bool ht_stack_bounds(ThreadId tid, Addr sp, HtStackBounds* bounds)
{
   const NSegment* segment = VG_(am_find_nsegment)(sp);
   if (!segment || !segment->hasR || !segment->hasW)
      return False;
   const Addr top = VG_(thread_get_stack_max)(tid) | (VKI_PAGE_SIZE - 1);
   const Bool is_own = sp <= top && top <= segment->end;
   *bounds = (HtStackBounds){segment->start, is_own ? top : segment->end, is_own};
   return True;
}

/* The tool knows all of a stack from the start. */
bool ht_origin_reaches(HtOrigin* origin, uintptr_t address)
{
   return false;
}

bool ht_walk_unsure_step(HtOrigin* origin, HtRegisters* registers)
{
   Addr caller[] = {registers->ip, registers->sp, registers->bp};
   if (!VG_(use_CF_info)(caller, origin->registers.sp, origin->last_word + sizeof(Addr)) ||
       caller[1] <= registers->sp)
      return false;
   *registers = (HtRegisters){caller[0], caller[1], caller[2]};
   return true;
}

#endif

static UInt unwind_by_core(ThreadId tid, Addr* ips, UInt max_ips)
{
#if defined(VGA_amd64)
   /* Left to itself, the core finds no frame on a stack that lies above the thread's own. */
   HtCoreRegisters registers;
   HtStackBounds bounds;
   VG_(get_UnwindStartRegs)(&registers, tid);
   if (ht_stack_bounds(tid, registers.sp, &bounds) && !bounds.is_own)
      return VG_(get_StackTrace_wrk)(tid, ips, max_ips, NULL, NULL, &registers, bounds.end);
#endif
   return VG_(get_StackTrace)(tid, ips, max_ips, NULL, NULL, 0);
}

void ht_walk_by_core(ThreadId tid, HtTrace* trace)
{
   static Addr* ips;
   static UInt max_ips;
   /* Only frames that are left out all along the stack make for a second round. */
   for (UInt wanted = VG_(clo_backtrace_size) + SPARE_FRAMES;; wanted *= 2) {
      if (wanted > max_ips) {
         max_ips = wanted;
         ips = ht_realloc("ht.stacks.ips", ips, max_ips * sizeof *ips);
      }
      const UInt n_found = unwind_by_core(tid, ips, wanted);
      ht_trace_restart(trace);
      for (UInt i = 0; i < n_found; i++)
         if (!ht_trace_add(trace, ips[i], ht_code_at(ips[i]).role))
            return;
      if (n_found < wanted)
         return;
   }
}
