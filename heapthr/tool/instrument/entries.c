/* The entry's block becomes a helper call and a return. If the helper declines, a side exit goes to
 * the preload's function by its own address, which the core translates apart, and we leave alone.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/instrument/entries.h"

#if defined(VGA_amd64)

#include "tool/preload/calls.h"
#include "tool/hooks/allocator.h"
#include "tool/instrument/shortcut.h"
#include "tool/instrument/ir.h"
#include "engine/host/port.h"
#include "tool/host/code.h"

#include "libvex_guest_amd64.h"
#include "pub_tool_debuginfo.h"
#include "pub_tool_machine.h"
#include "pub_tool_seqmatch.h"

static const struct {
   const HChar* pattern;
   HtEntry* helper;
} entries[] = {
   {"malloc", ht_enter_malloc},
   {"calloc", ht_enter_calloc},
   {"free", ht_enter_free},
   {"operator new(unsigned long)", ht_enter_new},
   {"operator new[](unsigned long)", ht_enter_new},
   {"operator delete(*", ht_enter_delete},
   {"operator delete[](*", ht_enter_delete},
};

static HtEntry* helper_for(Addr code)
{
   const HChar* name;
   if (ht_code_at(code).role != HT_ROLE_PRELOAD ||
       !VG_(get_fnname_if_entry)(VG_(current_DiEpoch)(), code, &name))
      return NULL;
   for (SizeT i = 0; i < HT_COUNT_OF(entries); i++)
      if (VG_(string_match)(entries[i].pattern, name))
         return entries[i].helper;
   return NULL;
}

static IRExpr* get(IRSB* block, Int offset)
{
   return ht_ir_assign(block, IRExpr_Get(offset, Ity_I64));
}

/* The core's own statements, which record the original for a wrapper, and the first mark. */
static IRSB* copy_preamble(const IRSB* block)
{
   IRSB* result = deepCopyIRSBExceptStmts(block);
   for (Int i = 0; i < block->stmts_used; i++) {
      addStmtToIRSB(result, block->stmts[i]);
      if (block->stmts[i]->tag == Ist_IMark)
         break;
   }
   return result;
}

IRSB* ht_entries_instrument(const VgCallbackClosure* closure, IRSB* block,
                            const VexGuestLayout* layout)
{
   HtEntry* helper = closure->nraddr != closure->readdr ? helper_for(closure->readdr) : NULL;
   if (!helper)
      return block;
   block = copy_preamble(block);

   IRExpr* first = get(block, offsetof(VexGuestAMD64State, guest_RDI));
   IRExpr* second = get(block, offsetof(VexGuestAMD64State, guest_RSI));
   const IRTemp answer = newIRTemp(block->tyenv, Ity_I64);
   IRDirty* call = unsafeIRDirty_1_N(answer, 0, "entry", VG_(fnptr_to_fnentry)(helper),
                                     mkIRExprVec_3(first, second, mkIRExpr_HWord(closure->nraddr)));
   ht_shortcut_call_unwinder(block, call, closure->readdr, layout);
   IRExpr* declined = ht_ir_assign(
      block, IRExpr_Binop(Iop_CmpEQ64, IRExpr_RdTmp(answer), mkIRExpr_HWord(HT_DECLINED)));
   addStmtToIRSB(
      block, IRStmt_Exit(declined, Ijk_Boring, IRConst_U64(closure->readdr), layout->offset_IP));

   addStmtToIRSB(block, IRStmt_Put(offsetof(VexGuestAMD64State, guest_RAX), IRExpr_RdTmp(answer)));
   IRExpr* sp = get(block, layout->offset_SP);
   block->next = ht_ir_assign(block, IRExpr_Load(Iend_LE, Ity_I64, sp));
   block->jumpkind = Ijk_Ret;
   sp = ht_ir_assign(block, IRExpr_Binop(Iop_Add64, sp, mkIRExpr_HWord(sizeof(Addr))));
   addStmtToIRSB(block, IRStmt_Put(layout->offset_SP, sp));
   return block;
}

#else

IRSB* ht_entries_instrument(const VgCallbackClosure* closure, IRSB* block,
                            const VexGuestLayout* layout)
{
   return block;
}

#endif
