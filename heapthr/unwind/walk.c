/* The walk takes the steps that the host's own unwinder would, without its searches. It makes no
 * guesses at a broken stack: it gives up there.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "unwind/walk.h"

#include "unwind/code.h"

#if defined(__x86_64__)

/* In place of the address that bp was loaded from. */
enum { BP_IN_REGISTER, BP_WITNESSED };

typedef struct {
   uintptr_t return_address, sp, bp;
   uintptr_t bp_source;
   uintptr_t first_sp;
   HtOrigin* origin;
   HtEvidence* evidence;
} Walk;

static inline void witness_link(Walk* walk, uintptr_t source, uintptr_t value)
{
   ht_evidence_add(walk->evidence, source - walk->first_sp, value - walk->first_sp, true);
}

/* A saved bp is a witness only once a rule uses it: most code keeps any variable there. */
static inline uintptr_t use_bp(Walk* walk)
{
   if (walk->bp_source == BP_IN_REGISTER)
      walk->evidence->used_bp = true;
   else if (walk->bp_source != BP_WITNESSED)
      witness_link(walk, walk->bp_source, walk->bp);
   walk->bp_source = BP_WITNESSED;
   return walk->bp;
}

static inline bool step_by_rule(Walk* walk, HtRule rule)
{
   uintptr_t cfa = (rule.kind == HT_CFA_FROM_SP ? walk->sp : use_bp(walk)) + rule.cfa_offset;
   uintptr_t bp_source = cfa + rule.bp_offset;
   if (rule.kind == HT_CFA_SAVED) {
      if (!ht_origin_can_read(walk->origin, cfa))
         return false;
      witness_link(walk, cfa, ht_word_at(cfa));
      cfa = ht_word_at(cfa);
      bp_source = walk->bp + rule.bp_offset;
   }
   const uintptr_t return_source = cfa - sizeof(uintptr_t);
   if (cfa <= walk->sp || !ht_origin_can_read(walk->origin, return_source))
      return false;
   if (rule.saves_bp) {
      if (bp_source > return_source || !ht_origin_can_read(walk->origin, bp_source))
         return false;
      walk->bp = ht_word_at(bp_source);
      walk->bp_source = bp_source;
   }
   walk->sp = cfa;
   walk->return_address = ht_word_at(return_source);
   ht_evidence_add(walk->evidence, return_source - walk->first_sp, walk->return_address, false);
   return true;
}

/* We can't see which words the host reads, so the walk can't be remembered. */
static inline bool step_by_host(Walk* walk, uintptr_t ip)
{
   HtRegisters registers = {ip, walk->sp, walk->bp};
   walk->evidence->complete = false;
   if (!ht_walk_unsure_step(walk->origin, &registers))
      return false;
   walk->return_address = registers.ip;
   walk->sp = registers.sp;
   walk->bp = registers.bp;
   return true;
}

HtWalkEnd ht_walk_by_rules(HtOrigin* origin, HtTrace* trace, HtEvidence* evidence)
{
   evidence->complete = true;
   evidence->used_bp = false;
   evidence->n_witnesses = 0;
   Walk walk = {.sp = origin->registers.sp,
                .bp = origin->registers.bp,
                .bp_source = BP_IN_REGISTER,
                .first_sp = origin->registers.sp,
                .origin = origin,
                .evidence = evidence};
   for (uintptr_t ip = origin->registers.ip;; ip = walk.return_address - 1) {
      const HtCode code = ht_code_at(ip);
      if (code.stray)
         evidence->complete = false;
      if (!ht_trace_add(trace, ip, code.role))
         return HT_WALK_DONE;
      if (code.rule.kind == HT_CFA_UNSURE) {
         if (!step_by_host(&walk, ip))
            return HT_WALK_UNSURE;
      } else if (!step_by_rule(&walk, code.rule)) {
         evidence->complete = false;
         return HT_WALK_ASTRAY;
      }
      if (walk.return_address <= 1) /* the usual marks of a stack's end */
         return HT_WALK_DONE;
   }
}

#endif
