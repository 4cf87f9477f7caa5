/* A matched function's first instruction calls a helper, which records the stack pointer. Returns,
 * calls and indirect jumps then compare the stack pointer with the innermost such record, inline,
 * and call a second helper once it has risen above it. That one rule covers return, longjmp and
 * throw.
 *
 * The limit to compare with lives in the shadow of the stack pointer, which the core switches with
 * the thread. It may be too low, which only costs a needless call.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/instrument/triggers.h"

#include "engine/frames/patterns.h"
#include "engine/model/snapshots.h"
#include "engine/track/collect.h"
#include "engine/track/track.h"
#include "tool/compat.h"
#include "tool/host/clock.h"
#include "tool/instrument/ir.h"

#include "pub_tool_debuginfo.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_machine.h"
#include "pub_tool_options.h"
#include "pub_tool_threadstate.h"

/* What a call instruction pushes. */
#if defined(VGA_amd64) || defined(VGA_x86)
enum { RETURN_ADDRESS_szB = sizeof(Addr) };
#else
enum { RETURN_ADDRESS_szB = 0 };
#endif

/* Stack pointers can only be compared within one stack. */
typedef enum { THREAD_STACK, SIGNAL_STACK, OTHER_STACK } StackKind;

typedef struct {
   HtText function; /* its full name, which its clones share */
   HtText label;    /* for its snapshots */
   UInt kinds;      /* a set of HtPatternUse */
   Addr caller_sp;
   StackKind stack;
} Call;

/* Outermost first. No function is there twice. */
typedef HT_VECTOR(Call) Calls;

static Calls* calls_by_thread;
static Int sp_offset;

/*--- While the program runs ---*/

static StackKind stack_at(ThreadId tid, Addr sp)
{
   if (sp - VG_(thread_get_altstack_min)(tid) < VG_(thread_get_altstack_size)(tid))
      return SIGNAL_STACK;
   if (VG_(thread_get_stack_max)(tid) - sp < VG_(thread_get_stack_size)(tid))
      return THREAD_STACK;
   return OTHER_STACK;
}

static void set_limit(ThreadId tid)
{
   const Calls* calls = &calls_by_thread[tid];
   Addr limit = ~(Addr)0;
   if (calls->n > 0) {
      /* A jump out of a signal handler may go to any address. */
      const Call* call = &calls->at[calls->n - 1];
      limit = call->stack == SIGNAL_STACK ? 0 : call->caller_sp;
   }
   VG_(set_shadow_regs_area)(tid, 1, sp_offset, sizeof limit, (const UChar*)&limit);
}

static void take_snapshot(ThreadId tid, const HChar* prefix, const Call* call)
{
   HChar name[HT_SNAPSHOT_NAME_szB];
   VG_(snprintf)(name, sizeof name, "%s-%s", prefix, ht_text(call->label));
   ht_clock_tell();
   ht_track_snapshot(name);
}

static void on_entry(UWord function, UWord label, UWord kinds, Addr sp)
{
   const ThreadId tid = VG_(get_running_tid)();
   Calls* calls = &calls_by_thread[tid];
   for (SizeT i = 0; i < calls->n; i++) {
      if (calls->at[i].function == function)
         return; /* recursion, or a loop back to the first instruction */
   }
   Call* call = ht_push(*calls);
   *call = (Call){function, label, kinds, sp + RETURN_ADDRESS_szB, stack_at(tid, sp)};
   set_limit(tid);
   if (kinds & HT_SNAPSHOT_BEFORE)
      take_snapshot(tid, "before", call);
   if (kinds & HT_TOGGLE_COLLECT)
      ht_collect_enter_toggle(tid);
}

static void leave_innermost(ThreadId tid)
{
   Calls* calls = &calls_by_thread[tid];
   const Call* call = &calls->at[--calls->n];
   if (call->kinds & HT_TOGGLE_COLLECT)
      ht_collect_leave_toggle(tid);
   if (call->kinds & HT_SNAPSHOT_AFTER)
      take_snapshot(tid, "after", call);
}

static Bool has_left(const Call* call, StackKind stack, Addr sp)
{
   return call->stack == stack ? sp >= call->caller_sp : call->stack == SIGNAL_STACK;
}

static void on_limit_reached(Addr sp)
{
   const ThreadId tid = VG_(get_running_tid)();
   const Calls* calls = &calls_by_thread[tid];
   const StackKind stack = stack_at(tid, sp);
   while (calls->n > 0 && has_left(&calls->at[calls->n - 1], stack, sp))
      leave_innermost(tid);
   set_limit(tid);
}

void ht_triggers_thread_started(ThreadId tid)
{
   if (calls_by_thread != NULL)
      calls_by_thread[tid].n = 0;
}

void ht_triggers_thread_ended(ThreadId tid)
{
   while (calls_by_thread != NULL && calls_by_thread[tid].n > 0)
      leave_innermost(tid);
}

/*--- While its code is translated ---*/

#if VG_WORDSIZE == 8
#define WORD_TYPE Ity_I64
#define WORD_OP(before, after) Iop_##before##64##after
#else
#define WORD_TYPE Ity_I32
#define WORD_OP(before, after) Iop_##before##32##after
#endif

static Int limit_offset(const VexGuestLayout* layout)
{
   return layout->total_sizeB + layout->offset_SP;
}

static IRDirty* call_that_sets_limit(const HChar* name, void* helper, IRExpr** arguments,
                                     const VexGuestLayout* layout)
{
   IRDirty* call = unsafeIRDirty_0_N(0, name, VG_(fnptr_to_fnentry)(helper), arguments);
   ht_ir_declare_effect(call, Ifx_Modify, limit_offset(layout));
   return call;
}

typedef struct {
   UInt kinds;
   HtText full, bare; /* the first name that matched */
} Match;

/* The other symbols of the function that starts at `address`, mangled: NULL, or a list that ends
 * with NULL. The core keeps an object's symbols in order of address. */
static const HChar** aliases_at(Addr address)
{
   const DebugInfo* object = VG_(find_DebugInfo)(VG_(current_DiEpoch)(), address);
   for (Int low = 0, high = object ? VG_(DebugInfo_syms_howmany)(object) : 0; low < high;) {
      const Int middle = low + (high - low) / 2;
      Addr addresses[3]; /* the symbol's own, and on some platforms two more */
      const HChar** aliases;
      VG_(DebugInfo_syms_getidx)(object, middle, addresses, NULL, NULL, &aliases, NULL, NULL, NULL);
      if (addresses[0] == address)
         return aliases;
      if (addresses[0] < address)
         low = middle + 1;
      else
         high = middle;
   }
   return NULL;
}

static void match_symbol(Match* match, const HChar* symbol)
{
   HtFunctionName name = ht_function_name_parse(symbol);
   const UInt kinds = ht_patterns_match(HT_ANY_TRIGGER, &name, false);
   if (kinds != 0 && match->kinds == 0)
      *match = (Match){.full = ht_text_of(name.full), .bare = ht_text_of(name.bare)};
   match->kinds |= kinds;
   ht_function_name_free(&name);
}

static void add_entry_if_matched(IRSB* block, Addr address, const VexGuestLayout* layout)
{
   const HChar* symbol;
   if (!VG_(get_fnname_if_entry)(VG_(current_DiEpoch)(), address, &symbol))
      return;
   Match match = {0};
   match_symbol(&match, symbol);
   for (const HChar** alias = aliases_at(address); alias && *alias; alias++) {
      VG_(demangle)(True, False, *alias, &symbol);
      match_symbol(&match, symbol);
   }
   if (match.kinds == 0)
      return;
   IRExpr* sp = ht_ir_assign(block, IRExpr_Get(layout->offset_SP, WORD_TYPE));
   IRExpr** arguments = mkIRExprVec_4(mkIRExpr_HWord(match.full), mkIRExpr_HWord(match.bare),
                                      mkIRExpr_HWord(match.kinds), sp);
   addStmtToIRSB(block,
                 IRStmt_Dirty(call_that_sets_limit("on_entry", on_entry, arguments, layout)));
}

static void add_limit_check(IRSB* block, const VexGuestLayout* layout)
{
   /* A longjmp may land no higher than a tail call does, where a call pushes nothing, or even
    * lower, where setjmp's argument was on the stack. The caller's next call then tells. */
   Word adjustment = 0;
   if (block->jumpkind == Ijk_Call)
      adjustment = RETURN_ADDRESS_szB;
   else if (block->jumpkind == Ijk_Boring && block->next->tag != Iex_Const)
      adjustment = RETURN_ADDRESS_szB == 0 ? -1 : 0;
   else if (block->jumpkind != Ijk_Ret)
      return;
   IRExpr* sp = ht_ir_assign(block, IRExpr_Get(layout->offset_SP, WORD_TYPE));
   sp = ht_ir_assign(block, IRExpr_Binop(WORD_OP(Add, ), sp, mkIRExpr_HWord(adjustment)));
   IRExpr* limit = ht_ir_assign(block, IRExpr_Get(limit_offset(layout), WORD_TYPE));
   IRDirty* call =
      call_that_sets_limit("on_limit_reached", on_limit_reached, mkIRExprVec_1(sp), layout);
   call->guard = ht_ir_assign(block, IRExpr_Binop(WORD_OP(CmpLE, U), limit, sp));
   addStmtToIRSB(block, IRStmt_Dirty(call));
}

IRSB* ht_triggers_instrument(IRSB* block, const VexGuestLayout* layout)
{
   if (calls_by_thread == NULL) {
      calls_by_thread = ht_alloc("ht.triggers", VG_N_THREADS * sizeof *calls_by_thread);
      sp_offset = layout->offset_SP;
   }
   IRSB* result = deepCopyIRSBExceptStmts(block);
   for (Int i = 0; i < block->stmts_used; i++) {
      IRStmt* statement = block->stmts[i];
      addStmtToIRSB(result, statement);
      if (statement->tag == Ist_IMark)
         add_entry_if_matched(result, statement->Ist.IMark.addr + statement->Ist.IMark.delta,
                              layout);
   }
   add_limit_check(result, layout);
   return result;
}
