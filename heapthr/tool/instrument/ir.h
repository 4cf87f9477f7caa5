/* The small steps that every kind of instrumentation takes to add to a block of the core's IR.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_INSTRUMENT_IR_H
#define HT_TOOL_INSTRUMENT_IR_H

#include "pub_tool_basics.h"
#include "pub_tool_tooliface.h"

/* Puts `value` in a new temporary, since the IR must stay flat, and returns a read of that. */
static inline IRExpr* ht_ir_assign(IRSB* block, IRExpr* value)
{
   const IRTemp temporary = newIRTemp(block->tyenv, typeOfIRExpr(block->tyenv, value));
   addStmtToIRSB(block, IRStmt_WrTmp(temporary, value));
   return IRExpr_RdTmp(temporary);
}

/* Tells the core what a helper does to the word at `offset` in the thread's registers. */
static inline void ht_ir_declare_effect(IRDirty* call, IREffect effect, Int offset)
{
   const Int i = call->nFxState++;
   call->fxState[i].fx = effect;
   call->fxState[i].offset = offset;
   call->fxState[i].size = sizeof(Addr);
   call->fxState[i].nRepeats = 0;
   call->fxState[i].repeatLen = 0;
}

#endif
