/* Remembers whole stacks, on amd64.
 *
 * A walk's result depends only on the first ip and on some words of the stack: return addresses,
 * and the links (saved frame pointers) that it followed. A memo lists those words, by their offset
 * from sp. Wherever all of them hold the same again, in any thread, the walk would end the same.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_UNWIND_MEMOS_H
#define HT_UNWIND_MEMOS_H

#include "unwind/origin.h"
#include "engine/host/symbols.h"

/* No stack has this number. */
#define HT_UNSURE UINT32_MAX

#if defined(VGA_amd64)

/* A word that a walk relied on. From the top: its value, its offset, and a bit that marks a link.
 * The offset is a multiple of 8, so that bit is free. A link's value is relative to sp. */
typedef ULong HtWitness;

enum { HT_MAX_WITNESSES = 1536, HT_OFFSET_BITS = 24 };

/* All that a walk relied on, in the order in which it came to do so. */
typedef struct {
   Bool complete; /* if not, the walk can't be remembered */
   Bool used_bp;  /* the register itself was a link */
   UInt n_witnesses;
   HtWitness witnesses[HT_MAX_WITNESSES];
} HtEvidence;

static inline void ht_evidence_add(HtEvidence* evidence, UWord offset, UWord value, Bool link)
{
   const UInt value_bits = link ? HT_OFFSET_BITS : 64 - HT_OFFSET_BITS;
   if (offset >> HT_OFFSET_BITS || offset % sizeof(Addr) || value >> value_bits ||
       evidence->n_witnesses == HT_MAX_WITNESSES)
      evidence->complete = False;
   else
      evidence->witnesses[evidence->n_witnesses++] = value << HT_OFFSET_BITS | offset | link;
}

/* The remembered stack, or HT_UNSURE. Stacks without the interpreter's frames are kept apart. */
HtStack ht_memos_find(const HtOrigin* origin);
HtStack ht_memos_find_in_script(const HtOrigin* origin);

/* Remembers the walk from the origin that a search has just failed on. Memory is bounded: when
 * it runs out, all is forgotten. */
void ht_memos_add(const HtOrigin* origin, const HtEvidence* evidence, HtStack stack);

void ht_memos_forget(void);

#endif
#endif
