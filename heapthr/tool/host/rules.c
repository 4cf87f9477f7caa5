/* Rules are learnt by experiment. The core takes one step on a mock stack, where each word tells
 * where it was read from, and the registers that come back show what it did. So a rule is the
 * core's own, whichever section or debug file it came from, and we parse no DWARF.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/host/rules.h"

#if defined(VGA_amd64)

#include "tool/compat.h"

#include "pub_tool_debuginfo.h"

enum {
   WORD_szB = sizeof(Addr),
   MARKED_szB = 4096,
   MOCK_szB = 8 << 20, /* bounds the frames that get a rule; only the marked part is ever written */
   /* Odd numbers of words, so that a rule that rounds an address can't pass for a plain one. */
   SP_NUDGE = 3 * WORD_szB,
   BP_NUDGE = 7 * WORD_szB,
};

static Addr mock[MOCK_szB / WORD_szB];

#define MOCK_SP ((Addr)mock + MARKED_szB / 4)
#define MOCK_BP ((Addr)mock + MARKED_szB / 2)

typedef struct {
   Addr ip, sp, bp;
} Registers;

/* A marked word holds the address of its mirror image, which also leads back to it. */
static Addr mirror(Addr address)
{
   return 2 * (Addr)mock + MARKED_szB - WORD_szB - address;
}

static Bool step(Addr ip, Addr sp, Addr bp, Registers* caller)
{
   if (mock[0] == 0)
      for (UInt i = 0; i < MARKED_szB / WORD_szB; i++)
         mock[i] = mirror((Addr)&mock[i]);
   Addr registers[] = {ip, sp, bp};
   const Bool done = VG_(use_CF_info)(registers, (Addr)mock, (Addr)mock + MOCK_szB - WORD_szB);
   *caller = (Registers){registers[0], registers[1], registers[2]};
   return done;
}

/* Moves sp and bp by different amounts, and sees which of them the CFA follows. */
static HtRule guess_cfa(Addr ip)
{
   Registers plain, moved;
   if (step(ip, MOCK_SP, MOCK_BP, &plain) &&
       step(ip, MOCK_SP + SP_NUDGE, MOCK_BP + BP_NUDGE, &moved)) {
      if (moved.sp == plain.sp + SP_NUDGE)
         return (HtRule){.kind = HT_CFA_FROM_SP, .cfa_offset = plain.sp - MOCK_SP};
      if (moved.sp == plain.sp + BP_NUDGE)
         return (HtRule){.kind = HT_CFA_FROM_BP, .cfa_offset = plain.sp - MOCK_BP};
      if (moved.sp == plain.sp - BP_NUDGE)
         return (HtRule){.kind = HT_CFA_SAVED, .cfa_offset = mirror(plain.sp) - MOCK_BP};
   }
   return (HtRule){.kind = HT_CFA_UNSURE};
}

/* Sets the registers so that the guessed CFA is `cfa`, among the marked words. If the core agrees
 * on it and on the return address, notes where the caller's bp came from. */
static Bool complete(Addr ip, Addr cfa, HtRule* rule)
{
   /* The register that the rule doesn't name points nowhere, so no hidden use of it can succeed. */
   const Addr nowhere = cfa % MARKED_szB * 3 + 1;
   const Addr base = (rule->kind == HT_CFA_SAVED ? mirror(cfa) : cfa) - rule->cfa_offset;
   const Addr sp = rule->kind == HT_CFA_FROM_SP ? base : nowhere;
   const Addr bp = rule->kind == HT_CFA_FROM_SP ? nowhere : base;
   Registers caller;
   if (!step(ip, sp, bp, &caller) || caller.sp != cfa || mirror(caller.ip) != cfa - WORD_szB)
      return False;
   rule->saves_bp = caller.bp != bp;
   const Word offset = mirror(caller.bp) - (rule->kind == HT_CFA_SAVED ? bp : cfa);
   rule->bp_offset = rule->saves_bp ? offset : 0;
   return !rule->saves_bp || rule->bp_offset == offset;
}

HtRule ht_rule_at(Addr ip)
{
   /* With nothing to go by, the core trusts the frame pointer if it points into the stack. */
   if (!VG_(has_CF_info)(ip))
      return ht_frame_pointer_rule();

   HtRule rule = guess_cfa(ip), again = rule;
   const Addr cfa = (Addr)mock + MARKED_szB / 4 * 3;
   const Bool sure = rule.kind != HT_CFA_UNSURE && complete(ip, cfa, &rule) &&
                     complete(ip, cfa + SP_NUDGE, &again) && rule.saves_bp == again.saves_bp &&
                     rule.bp_offset == again.bp_offset;
   return sure ? rule : (HtRule){.kind = HT_CFA_UNSURE};
}

#else

HtRule ht_rule_at(Addr ip)
{
   return (HtRule){.kind = HT_CFA_UNSURE};
}

#endif
