/* The parts of the core's unwinder that have no public header.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_STACKS_INTERNALS_H
#define HT_STACKS_INTERNALS_H

#include "pub_tool_basics.h"
#include "pub_tool_execontext.h"

extern Addr* VG_(get_ExeContext_StackTrace)(ExeContext* context);
extern Int VG_(clo_merge_recursive_frames);

#if defined(VGA_amd64)
/* The registers that the core unwinds. `spare` covers other platforms' members of its union. */
typedef struct {
   Addr ip, sp, bp;
   Addr spare[29];
} HtCoreRegisters;
extern void VG_(get_UnwindStartRegs)(HtCoreRegisters* registers, ThreadId tid);
extern UInt VG_(get_StackTrace_wrk)(ThreadId tid, Addr* ips, UInt max_ips, Addr* sps, Addr* bps,
                                    const HtCoreRegisters* registers, Addr stack_end);
/* One step by call frame information, on {ip, sp, bp}, reading only from `lowest` to `highest`. */
extern Bool VG_(use_CF_info)(Addr registers[3], Addr lowest, Addr highest);
#endif

#endif
