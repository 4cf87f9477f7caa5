/* An interpreter for the part of classic BPF that seccomp accepts. Jumps only go forward.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "engine/base/seccomp.h"

#include <asm/unistd.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/prctl.h>
#include <linux/seccomp.h>

#if defined(__x86_64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#elif defined(__i386__)
#define OWN_ARCHITECTURE AUDIT_ARCH_I386
#else
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

static uint32_t compute(uint16_t code, uint32_t a, uint32_t b)
{
   switch (BPF_OP(code)) {
   case BPF_ADD:
      return a + b;
   case BPF_SUB:
      return a - b;
   case BPF_MUL:
      return a * b;
   case BPF_DIV:
      return a / b;
   case BPF_OR:
      return a | b;
   case BPF_AND:
      return a & b;
   case BPF_XOR:
      return a ^ b;
   case BPF_LSH:
      return a << (b & 31);
   case BPF_RSH:
      return a >> (b & 31);
   default:
      return -a;
   }
}

static uint32_t steps_to_skip(HtFilterStep step, uint32_t a, uint32_t b)
{
   const int test = BPF_OP(step.code);
   if (test == BPF_JA)
      return step.constant;
   const bool holds = test == BPF_JEQ   ? a == b
                      : test == BPF_JGT ? a > b
                      : test == BPF_JGE ? a >= b
                                        : (a & b) != 0;
   return holds ? step.if_true : step.if_false;
}

enum { CALL_WORDS = sizeof(struct seccomp_data) / sizeof(uint32_t) };

static uint32_t load(HtFilterStep step, const uint32_t* call, const uint32_t* scratch)
{
   switch (BPF_MODE(step.code)) {
   case BPF_ABS:
      return call[step.constant / sizeof *call % CALL_WORDS];
   case BPF_MEM:
      return scratch[step.constant % BPF_MEMWORDS];
   case BPF_LEN:
      return sizeof(struct seccomp_data);
   default:
      return step.constant;
   }
}

static uint32_t verdict(const HtFilter* filter, const uint32_t* call)
{
   uint32_t a = 0, x = 0, scratch[BPF_MEMWORDS] = {0};
   for (uint64_t at = 0; at < filter->n; at++) {
      const HtFilterStep step = filter->steps[at];
      const uint32_t operand = BPF_SRC(step.code) == BPF_X ? x : step.constant;
      switch (BPF_CLASS(step.code)) {
      case BPF_LD:
         a = load(step, call, scratch);
         break;
      case BPF_LDX:
         x = load(step, call, scratch);
         break;
      case BPF_ST:
      case BPF_STX:
         scratch[step.constant % BPF_MEMWORDS] = BPF_CLASS(step.code) == BPF_ST ? a : x;
         break;
      case BPF_ALU:
         if (BPF_OP(step.code) == BPF_DIV && operand == 0)
            return SECCOMP_RET_KILL;
         a = compute(step.code, a, operand);
         break;
      case BPF_JMP:
         at += steps_to_skip(step, a, operand);
         break;
      case BPF_RET:
         return BPF_RVAL(step.code) == BPF_A ? a : step.constant;
      default:
         a = x = BPF_MISCOP(step.code) == BPF_TAX ? a : x;
      }
   }
   return SECCOMP_RET_KILL;
}

HtFilterAction ht_seccomp_action(const HtFilter* filter, long number, const uintptr_t arguments[6])
{
   union {
      struct seccomp_data fields;
      uint32_t words[CALL_WORDS];
   } call = {.fields = {.nr = (int)number, .arch = OWN_ARCHITECTURE}};
   for (int i = 0; i < 6; i++)
      call.fields.args[i] = arguments[i];
   const uint32_t action = verdict(filter, call.words) & SECCOMP_RET_ACTION_FULL;
   if (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG)
      return HT_FILTER_ALLOWS;
   return action == SECCOMP_RET_ERRNO ? HT_FILTER_FAILS : HT_FILTER_PUNISHES;
}

HtInstalls ht_seccomp_installs(long number, const uintptr_t arguments[3])
{
   const bool by_prctl = number == __NR_prctl && (int)arguments[0] == PR_SET_SECCOMP;
   if (!by_prctl && number != __NR_seccomp)
      return HT_INSTALLS_NOTHING;
   const uint32_t mode = (uint32_t)arguments[by_prctl ? 1 : 0];
   if (mode == (by_prctl ? SECCOMP_MODE_FILTER : SECCOMP_SET_MODE_FILTER))
      return HT_INSTALLS_FILTER;
   /* libseccomp asks for strict mode with a bad flag, to learn whether the call exists. */
   const bool is_strict = by_prctl ? mode == SECCOMP_MODE_STRICT
                                   : mode == SECCOMP_SET_MODE_STRICT && (uint32_t)arguments[1] == 0;
   return is_strict ? HT_INSTALLS_STRICT_MODE : HT_INSTALLS_NOTHING;
}
