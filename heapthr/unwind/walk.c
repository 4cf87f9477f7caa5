/* The walk by rules takes the steps that the core would, without its searches. It has none of the
 * core's guesses for a broken stack: it gives up there.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "unwind/walk.h"

#include "tool/host/code.h"

#include "pub_tool_stacktrace.h"

enum { SPARE_FRAMES = 8 }; /* for the preload's, and to see whether the stack is cut */

static UInt unwind_by_core(ThreadId tid, Addr* ips, UInt max_ips)
{
#if defined(VGA_amd64)
   /* Left to itself, the core finds no frame on a stack that lies above the thread's own. */
   HtOrigin origin;
   if (ht_origin_of(tid, &origin) && !origin.own_stack)
      return VG_(get_StackTrace_wrk)(tid, ips, max_ips, NULL, NULL, &origin.registers, origin.end);
#endif
   return VG_(get_StackTrace)(tid, ips, max_ips, NULL, NULL, 0);
}

void ht_walk_by_core(ThreadId tid, HtTrace* trace)
{
   static Addr* ips;
   static UInt max_ips;
   /* Only frames that are left out all along the stack make for a second round. */
   for (UInt wanted = VG_(clo_backtrace_size) + SPARE_FRAMES;; wanted *= 2) {
      if (wanted > max_ips) {
         max_ips = wanted;
         ips = ht_realloc("ht.stacks.ips", ips, max_ips * sizeof *ips);
      }
      const UInt n_found = unwind_by_core(tid, ips, wanted);
      *trace = (HtTrace){.ips = trace->ips, .in_script = trace->in_script};
      for (UInt i = 0; i < n_found; i++)
         if (!ht_trace_add(trace, ips[i], ht_code_at(ips[i]).role))
            return;
      if (n_found < wanted)
         return;
   }
}

#if defined(VGA_amd64)

/* In place of the address that bp was loaded from. */
enum { BP_IN_REGISTER, BP_WITNESSED };

typedef struct {
   Addr return_address, sp, bp;
   Addr bp_source;
   Addr first_sp, last_word; /* the bounds of what may be read */
   HtEvidence* evidence;
} Walk;

static inline Bool is_readable(const Walk* walk, Addr address)
{
   return address >= walk->first_sp && address <= walk->last_word;
}

static inline void witness_link(Walk* walk, Addr source, Addr value)
{
   ht_evidence_add(walk->evidence, source - walk->first_sp, value - walk->first_sp, True);
}

/* A saved bp is a witness only once a rule uses it: most code keeps any variable there. */
static inline Addr use_bp(Walk* walk)
{
   if (walk->bp_source == BP_IN_REGISTER)
      walk->evidence->used_bp = True;
   else if (walk->bp_source != BP_WITNESSED)
      witness_link(walk, walk->bp_source, walk->bp);
   walk->bp_source = BP_WITNESSED;
   return walk->bp;
}

static inline Bool step_by_rule(Walk* walk, HtRule rule)
{
   Addr cfa = (rule.kind == HT_CFA_FROM_SP ? walk->sp : use_bp(walk)) + rule.cfa_offset;
   Addr bp_source = cfa + rule.bp_offset;
   if (rule.kind == HT_CFA_SAVED) {
      if (!is_readable(walk, cfa))
         return False;
      witness_link(walk, cfa, *(const Addr*)cfa);
      cfa = *(const Addr*)cfa;
      bp_source = walk->bp + rule.bp_offset;
   }
   const Addr return_source = cfa - sizeof(Addr);
   if (cfa <= walk->sp || !is_readable(walk, return_source))
      return False;
   if (rule.saves_bp) {
      if (bp_source < walk->first_sp || bp_source > return_source)
         return False;
      walk->bp = *(const Addr*)bp_source;
      walk->bp_source = bp_source;
   }
   walk->sp = cfa;
   walk->return_address = *(const Addr*)return_source;
   ht_evidence_add(walk->evidence, return_source - walk->first_sp, walk->return_address, False);
   return True;
}

/* We can't see which words the core reads, so the walk can't be remembered. */
static inline Bool step_by_core(Walk* walk, Addr ip)
{
   Addr registers[] = {ip, walk->sp, walk->bp};
   walk->evidence->complete = False;
   if (!VG_(use_CF_info)(registers, walk->first_sp, walk->last_word + sizeof(Addr)) ||
       registers[1] <= walk->sp)
      return False;
   walk->return_address = registers[0];
   walk->sp = registers[1];
   walk->bp = registers[2];
   return True;
}

Bool ht_walk_by_rules(const HtOrigin* origin, HtTrace* trace, HtEvidence* evidence)
{
   evidence->complete = True;
   evidence->used_bp = False;
   evidence->n_witnesses = 0;
   Walk walk = {.sp = origin->registers.sp,
                .bp = origin->registers.bp,
                .bp_source = BP_IN_REGISTER,
                .first_sp = origin->registers.sp,
                .last_word = ht_origin_last_word(origin),
                .evidence = evidence};
   for (Addr ip = origin->registers.ip;; ip = walk.return_address - 1) {
      const HtCode code = ht_code_at(ip);
      if (code.stray)
         evidence->complete = False;
      if (!ht_trace_add(trace, ip, code.role))
         return True;
      if (!(code.rule.kind == HT_CFA_UNSURE ? step_by_core(&walk, ip)
                                            : step_by_rule(&walk, code.rule)))
         return False;
      if (walk.return_address <= 1) /* the core's marks for a stack's end */
         return True;
   }
}

#endif
