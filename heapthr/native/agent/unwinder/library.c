/* libgcc runs the call frame instructions for an address, and hands over the result without reading
 * any stack. It checks no pointer when it unwinds, so each of its steps is checked beforehand.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/unwinder/library.h"

#include "native/agent/unwinder/bounds.h"
#include "unwind/code.h"

#include <string.h>
#include <ucontext.h>
#include <unwind.h>

/* libgcc exports these with a fixed ABI, but installs no header for them. */
typedef struct {
   void *text, *data, *function;
} Bases;

const uint32_t* _Unwind_Find_FDE(void* ip, Bases* bases);

/* The frame description entry, or NULL. It starts with its length. */
static const uint32_t* description_at(uintptr_t ip)
{
   return _Unwind_Find_FDE((void*)ip, &(Bases){0});
}

#if defined(__x86_64__)

/* DWARF's numbers. */
enum { BX = 3, BP = 6, SP = 7, R12 = 12, R15 = 15, RETURN_ADDRESS = 16, N_COLUMNS = 18 };
enum { UNCHANGED, AT_OFFSET, IN_REGISTER, FIRST_UNDEFINED = 6 };
enum { WORD_szB = sizeof(uintptr_t) };

typedef struct {
   void *cfa, *exception_data;
   long cfa_offset, arguments_szB;
   long offsets[N_COLUMNS];
   unsigned short cfa_register, return_column;
   char how_saved[N_COLUMNS];
} FrameState;

/* NULL if the CFA is given by an expression. */
FrameState* __frame_state_for(void* ip, FrameState* state);

/* gcc describes a realigned frame by two expressions that never vary, but for one offset: the
 * caller's bp is at bp, and the CFA is the word at bp + offset. */
static HtRule realigned_rule(const uint32_t* description)
{
   static const uint8_t bp_is_at_bp[] = {0x10, BP, 2, 0x70 + BP, 0};
   static const uint8_t cfa_is_at[] = {0x0F, 3, 0x70 + BP}, dereference = 0x06;
   const uint8_t *start = (const uint8_t*)(description + 1), *end = start + *description;
   const uint8_t* cfa = memmem(start, *description, cfa_is_at, sizeof cfa_is_at);
   if (!cfa || cfa + 5 > end || cfa[3] >> 6 != 1 || cfa[4] != dereference ||
       !memmem(start, *description, bp_is_at_bp, sizeof bp_is_at_bp))
      return (HtRule){.kind = HT_CFA_UNSURE};
   return (HtRule){.kind = HT_CFA_SAVED, .cfa_offset = cfa[3] - 0x80, .saves_bp = true};
}

static HtRule plain_rule(const FrameState* state)
{
   const HtRule rule = {.kind = state->cfa_register == SP ? HT_CFA_FROM_SP : HT_CFA_FROM_BP,
                        .cfa_offset = (int32_t)state->cfa_offset,
                        .saves_bp = state->how_saved[BP] == AT_OFFSET,
                        .bp_offset =
                           state->how_saved[BP] == AT_OFFSET ? (int16_t)state->offsets[BP] : 0};
   const bool sure =
      (state->cfa_register == SP || state->cfa_register == BP) &&
      rule.cfa_offset == state->cfa_offset && state->how_saved[SP] == UNCHANGED &&
      state->how_saved[RETURN_ADDRESS] == AT_OFFSET &&
      state->offsets[RETURN_ADDRESS] == -WORD_szB &&
      (rule.saves_bp ? rule.bp_offset == state->offsets[BP] : state->how_saved[BP] == UNCHANGED);
   return sure ? rule : (HtRule){.kind = HT_CFA_UNSURE};
}

HtDescription ht_library_rule_at(uintptr_t ip, HtRule* rule)
{
   const uint32_t* description = description_at(ip);
   if (!description)
      return HT_FRAME_UNDESCRIBED;
   FrameState state;
   if (!__frame_state_for((void*)ip, &state)) {
      *rule = realigned_rule(description);
      return HT_FRAME_DESCRIBED;
   }
   *rule = plain_rule(&state);
   return state.how_saved[RETURN_ADDRESS] >= FIRST_UNDEFINED ? HT_FRAME_OUTERMOST
                                                             : HT_FRAME_DESCRIBED;
}

bool ht_is_signal_return(uintptr_t ip)
{
   static const uint8_t sigreturn[] = {0x48, 0xC7, 0xC0, 0x0F, 0, 0, 0, 0x0F, 0x05};
   return ht_is_readable(ip + 1, sizeof sigreturn) &&
          memcmp((const void*)(ip + 1), sigreturn, sizeof sigreturn) == 0;
}

/* The linker gives a PLT an expression that starts from sp and the low bits of the address. */
static bool is_plt(const uint32_t* description)
{
   static const uint8_t start[] = {0x70 + SP, 8, 0x70 + RETURN_ADDRESS, 0, 0x3F, 0x1A};
   return memmem(description + 1, *description, start, sizeof start);
}

/* libgcc has every register of a frame that a signal interrupted. Of any other it has only those
 * that a call preserves, and faults on the rest. */
static bool has_register(long number, bool interrupted)
{
   return number == BX || number == BP || number == SP || (number >= R12 && number <= R15) ||
          (interrupted && number >= 0 && number < RETURN_ADDRESS);
}

/* At an undescribed return address, libgcc reads the code to see whether it is a signal's. */
static bool can_return_to(uintptr_t address)
{
   return address == 0 || description_at(address - 1) || ht_is_readable(address, 2 * WORD_szB);
}

static uintptr_t register_value(struct _Unwind_Context* context, long number)
{
   return number == SP ? _Unwind_GetCFA(context) : _Unwind_GetGR(context, (int)number);
}

static bool plain_step_is_safe(struct _Unwind_Context* context, const FrameState* state,
                               bool interrupted)
{
   long lowest = -WORD_szB, highest = -WORD_szB;
   for (int i = 0; i <= RETURN_ADDRESS; i++) {
      if (state->how_saved[i] == IN_REGISTER && !has_register(state->offsets[i], interrupted))
         return false;
      if (state->how_saved[i] == AT_OFFSET) {
         lowest = HT_MIN(lowest, state->offsets[i]);
         highest = HT_MAX(highest, state->offsets[i]);
      }
   }
   if (!has_register(state->cfa_register, interrupted))
      return false;
   const uintptr_t cfa = register_value(context, state->cfa_register) + state->cfa_offset;
   const long place = state->offsets[RETURN_ADDRESS];
   if (!ht_is_readable(cfa + lowest, (size_t)(highest - lowest) + WORD_szB))
      return false;
   if (state->how_saved[RETURN_ADDRESS] == IN_REGISTER)
      return can_return_to(register_value(context, place));
   return state->how_saved[RETURN_ADDRESS] != AT_OFFSET ||
          (cfa > _Unwind_GetCFA(context) && can_return_to(ht_word_at(cfa + place)));
}

/* Of the expressions for the CFA, only an unknown hand-written one is taken on trust. */
static bool can_step(struct _Unwind_Context* context, uintptr_t ip, bool interrupted)
{
   Bases bases;
   const uint32_t* description = _Unwind_Find_FDE((void*)ip, &bases);
   if (!description)
      return false;
   FrameState state;
   if (__frame_state_for((void*)ip, &state))
      return plain_step_is_safe(context, &state, interrupted);
   const uintptr_t sp = _Unwind_GetCFA(context);
   /* The description of a signal's frame starts a byte before the code that returns from it. */
   if (ht_is_signal_return((uintptr_t)bases.function)) {
      const greg_t* saved = ((const ucontext_t*)sp)->uc_mcontext.gregs;
      return ht_is_readable((uintptr_t)saved, sizeof(gregset_t)) && can_return_to(saved[REG_RIP]);
   }
   const HtRule rule = realigned_rule(description);
   if (rule.kind == HT_CFA_UNSURE)
      return interrupted || !is_plt(description); /* a PLT calls nothing */
   const uintptr_t bp = _Unwind_GetGR(context, BP);
   if (!ht_is_readable(bp + rule.cfa_offset, (size_t)(WORD_szB - rule.cfa_offset)))
      return false;
   const uintptr_t cfa = ht_word_at(bp + rule.cfa_offset);
   return cfa > sp && ht_is_readable(cfa - WORD_szB, WORD_szB) &&
          can_return_to(ht_word_at(cfa - WORD_szB));
}

#else

HtDescription ht_library_rule_at(uintptr_t ip, HtRule* rule)
{
   *rule = (HtRule){.kind = HT_CFA_UNSURE};
   return description_at(ip) ? HT_FRAME_DESCRIBED : HT_FRAME_UNDESCRIBED;
}

bool ht_is_signal_return(uintptr_t ip)
{
   return false;
}

static bool can_step(struct _Unwind_Context* context, uintptr_t ip, bool interrupted)
{
   return true;
}

#endif

typedef struct {
   uintptr_t frame;
   HtTrace* trace;
   bool started, stopped_short;
} Walk;

static _Unwind_Reason_Code visit(struct _Unwind_Context* context, void* data)
{
   Walk* walk = data;
   /* What libgcc calls the CFA here is the frame's own stack pointer. */
   walk->started |= _Unwind_GetCFA(context) > walk->frame;
   if (!walk->started)
      return _URC_NO_REASON;
   int interrupted;
   const uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);
   const uintptr_t ip = address - !interrupted;
   if (address <= 1 || !ht_trace_add(walk->trace, ip, ht_code_at(ip).role))
      return _URC_END_OF_STACK;
   walk->stopped_short = !can_step(context, ip, interrupted);
   return walk->stopped_short ? _URC_END_OF_STACK : _URC_NO_REASON;
}

bool ht_walk_by_library(const void* frame, HtTrace* trace)
{
   Walk walk = {.frame = (uintptr_t)frame, .trace = trace};
   _Unwind_Backtrace(visit, &walk);
   return !walk.stopped_short;
}
