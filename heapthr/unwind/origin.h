/* Where unwinding starts on amd64: a thread's registers, and how much of its stack may be read.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_UNWIND_ORIGIN_H
#define HT_UNWIND_ORIGIN_H

#include "tool/compat.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_machine.h"
#include "pub_tool_vki.h"

#if defined(VGA_amd64)

typedef struct {
   HtCoreRegisters registers;
   Addr end;       /* the stack's last byte, which ends a page; all from sp to here is mapped */
   Addr start;     /* of the mapping that holds sp */
   Bool own_stack; /* and not a coroutine's or a signal handler's */
} HtOrigin;

/* Fails if the stack pointer is in no ordinary memory. */
static inline Bool ht_origin_of(ThreadId tid, HtOrigin* origin)
{
   VG_(get_UnwindStartRegs)(&origin->registers, tid);
   const Addr sp = origin->registers.sp;
   const NSegment* segment = VG_(am_find_nsegment)(sp);
   if (!segment || !segment->hasR || !segment->hasW)
      return False;
   const Addr top = VG_(thread_get_stack_max)(tid) | (VKI_PAGE_SIZE - 1);
   origin->start = segment->start;
   origin->own_stack = sp <= top && top <= segment->end;
   origin->end = origin->own_stack ? top : segment->end;
   return True;
}

/* The highest address that an unwinder reads. Like the core, we keep off the very last word. */
static inline Addr ht_origin_last_word(const HtOrigin* origin)
{
   return origin->end + 1 - 2 * sizeof(Addr);
}

#endif
#endif
