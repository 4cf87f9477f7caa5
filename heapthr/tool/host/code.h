/* The tool's side of unwind/code.h: finds the role and the rule of a new address, and knows when
 * they no longer hold.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_HOST_CODE_H
#define HT_TOOL_HOST_CODE_H

#include "unwind/code.h"

#include "pub_tool_basics.h"

void ht_code_init(void);

/* Both return whether every address was forgotten. The first gives the interpreter's role to all
 * code mapped from `path`. */
Bool ht_code_add_interpreter(const HChar* path);
Bool ht_code_forget_range(Addr start, SizeT szB);

#endif
