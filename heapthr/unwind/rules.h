/* How to step from a frame to its caller's, as the core would at that address.
 *
 * A frame's CFA (canonical frame address) is its caller's stack pointer. In every rule but
 * HT_CFA_UNSURE, the return address lies in the word below the CFA.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_UNWIND_RULES_H
#define HT_UNWIND_RULES_H

#include "pub_tool_basics.h"

typedef enum {
   HT_CFA_UNSURE,  /* ask the core each time: a signal frame, say, or any frame off amd64 */
   HT_CFA_FROM_SP, /* sp + cfa_offset */
   HT_CFA_FROM_BP, /* bp + cfa_offset */
   HT_CFA_SAVED,   /* the word at bp + cfa_offset: a realigned frame */
} HtCfaKind;

typedef struct {
   Int cfa_offset;
   Short bp_offset; /* of the caller's bp: from the CFA, or with HT_CFA_SAVED from bp */
   Bool saves_bp;   /* if not, the caller's bp is this frame's */
   UChar kind;      /* an HtCfaKind */
} HtRule;

/* Slow: it searches the call frame information. */
HtRule ht_rule_at(Addr ip);

#endif
