/* Stale pointers on the stack would hide leaks.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "tool/instrument/red_zone.h"

#include "engine/model/settings.h"
#include "tool/instrument/ir.h"

#include "pub_tool_machine.h"

/* A later frame's unused slots would otherwise show the pointers of a frame that has gone. The red
 * zone is dead after a return, and is the only stack below the stack pointer that is sure to exist.
 */
void ht_red_zone_instrument(IRSB* block, const VexGuestLayout* layout)
{
#ifdef VGA_amd64
   const Bool has_red_zone = True;
#else
   const Bool has_red_zone = False;
#endif
   if (!ht_clo.leak_check || !has_red_zone || block->jumpkind != Ijk_Ret)
      return;
   IRExpr* sp = ht_ir_assign(block, IRExpr_Get(layout->offset_SP, Ity_I64));
   for (Long offset = -VG_STACK_REDZONE_SZB; offset < 0; offset += sizeof(V128)) {
      IRExpr* address =
         ht_ir_assign(block, IRExpr_Binop(Iop_Add64, sp, IRExpr_Const(IRConst_U64(offset))));
      addStmtToIRSB(block, IRStmt_Store(Iend_LE, address, IRExpr_Const(IRConst_V128(0))));
   }
}
