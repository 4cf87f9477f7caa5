/* What is known of each code address that a stack has held: its role and its rule, found once.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_HOST_CODE_H
#define HT_TOOL_HOST_CODE_H

#include "unwind/roles.h"
#include "unwind/rules.h"

typedef struct {
   HtRule rule;
   HtRole role;
   /* The address is in no executable mapping. That can change without notice, by mprotect. */
   Bool stray;
} HtCode;

void ht_code_init(void);
HtCode ht_code_at(Addr ip);

void ht_code_forget(void);
/* If the range overlaps known code, forgets every address and returns True. */
Bool ht_code_forget_range(Addr start, SizeT szB);

#endif
