/* A block that ends in a client request gets a helper call at its end. If the helper has served
 * the request, the block goes on to the next instruction like any other; if not, a side exit takes
 * the request to the scheduler.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/instrument/shortcut.h"

#include "engine/host/port.h"
#include "engine/track/backlog.h"
#include "tool/hooks/interpreters.h"
#include "tool/instrument/ir.h"

#if defined(VGA_amd64)

#include "libvex_guest_amd64.h"
#include "pub_tool_clreq.h"
#include "pub_tool_machine.h"
#include "pub_tool_threadstate.h"

/* Newer preloads ask this of Memcheck in every sized delete and aligned call. Any other tool leaves
 * the default answer, which is in RDX already. Older headers have no name for it. */
enum { VERIFY_ALIGNMENT = VG_USERREQ_TOOL_BASE('M', 'C') + 257 };

typedef UWord Function(ThreadId tid, UWord, UWord, UWord);

/* Indexed by a hash of the function, with linear probing; never more than half full. */
enum { ALLOWED_BITS = 7, N_ALLOWED = 1 << ALLOWED_BITS };
static struct {
   UWord function, request;
} allowed[N_ALLOWED];
static UInt n_allowed;

static UInt place_of(UWord function)
{
   UInt i = (function * 0x9E3779B97F4A7C15u) >> (64 - ALLOWED_BITS);
   while (allowed[i].function != function && allowed[i].function != 0)
      i = (i + 1) % N_ALLOWED;
   return i;
}

void ht_shortcut_allow(void* function, int n_arguments)
{
   ht_assert(n_arguments >= 1 && n_arguments <= 3 && ++n_allowed <= N_ALLOWED / 2);
   const UInt i = place_of((UWord)function);
   allowed[i].function = (UWord)function;
   allowed[i].request = VG_USERREQ__CLIENT_CALL0 + n_arguments;
}

/* A request's words are at RAX, and its result goes to RDX. Returns whether it was served. */
static UWord serve(VexGuestAMD64State* registers)
{
   const UWord* words = (const UWord*)registers->guest_RAX;
   if (words[0] == VERIFY_ALIGNMENT)
      return True;
   const UInt i = place_of(words[1]);
   if (HT_UNLIKELY(allowed[i].request != words[0] || allowed[i].function == 0))
      return ht_interpreter_quick_request(VG_(get_running_tid)(), words,
                                          (UWord*)&registers->guest_RDX);
   ht_backlog_settle();
   /* Arguments travel in registers, so a function that takes fewer ignores the rest. */
   Function* function = (Function*)words[1];
   registers->guest_RDX = function(VG_(get_running_tid)(), words[2], words[3], words[4]);
   return True;
}

void ht_shortcut_call_unwinder(IRSB* block, IRDirty* call, Addr ip, const VexGuestLayout* layout)
{
   ht_ir_declare_effect(call, Ifx_Read, layout->offset_IP);
   ht_ir_declare_effect(call, Ifx_Read, layout->offset_SP);
   ht_ir_declare_effect(call, Ifx_Read, layout->offset_FP);
   addStmtToIRSB(block, IRStmt_Put(layout->offset_IP, mkIRExpr_HWord(ip)));
   addStmtToIRSB(block, IRStmt_Dirty(call));
}

IRSB* ht_shortcut_instrument(IRSB* block, const VexGuestLayout* layout)
{
   if (block->jumpkind != Ijk_ClientReq || block->next->tag != Iex_Const)
      return block;
   IRConst* next = block->next->Iex.Const.con;

   const IRTemp served = newIRTemp(block->tyenv, Ity_I64);
   IRDirty* call = unsafeIRDirty_1_N(served, 0, "serve", VG_(fnptr_to_fnentry)(serve),
                                     mkIRExprVec_1(IRExpr_GSPTR()));
   ht_ir_declare_effect(call, Ifx_Read, offsetof(VexGuestAMD64State, guest_RAX));
   ht_ir_declare_effect(call, Ifx_Modify, offsetof(VexGuestAMD64State, guest_RDX));

   IRExpr* zero = IRExpr_Const(IRConst_U64(0));
   /* The unwinder starts from the same address as it would in the scheduler. */
   ht_shortcut_call_unwinder(block, call, next->Ico.U64, layout);
   IRExpr* refused = ht_ir_assign(block, IRExpr_Binop(Iop_CmpEQ64, IRExpr_RdTmp(served), zero));
   addStmtToIRSB(block, IRStmt_Exit(refused, Ijk_ClientReq, next, layout->offset_IP));
   block->jumpkind = Ijk_Boring;
   return block;
}

#else

void ht_shortcut_allow(void* function, int n_arguments)
{
}

IRSB* ht_shortcut_instrument(IRSB* block, const VexGuestLayout* layout)
{
   return block;
}

#endif
