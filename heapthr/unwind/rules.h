/* How to step from a frame to its caller's. Each host learns its rules from its own library's
 * unwinder.
 *
 * A frame's CFA (canonical frame address) is its caller's stack pointer. In every rule but
 * HT_CFA_UNSURE, the return address lies in the word below the CFA.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_UNWIND_RULES_H
#define HT_UNWIND_RULES_H

#include "engine/host/port.h"

typedef enum {
   HT_CFA_UNSURE,  /* ask the host each time: a signal frame, say, or any frame off amd64 */
   HT_CFA_FROM_SP, /* sp + cfa_offset */
   HT_CFA_FROM_BP, /* bp + cfa_offset */
   HT_CFA_SAVED,   /* the word at bp + cfa_offset: a realigned frame */
} HtCfaKind;

typedef struct {
   int32_t cfa_offset;
   int16_t bp_offset; /* of the caller's bp: from the CFA, or with HT_CFA_SAVED from bp */
   bool saves_bp;     /* if not, the caller's bp is this frame's */
   uint8_t kind;      /* an HtCfaKind */
} HtRule;

/* The rule for code without call frame information. */
static inline HtRule ht_frame_pointer_rule(void)
{
   const int pair_szB = 2 * sizeof(uintptr_t);
   return (HtRule){
      .kind = HT_CFA_FROM_BP, .cfa_offset = pair_szB, .saves_bp = true, .bp_offset = -pair_szB};
}

#endif
