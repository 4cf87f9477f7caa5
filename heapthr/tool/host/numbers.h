/* Gives each distinct stack its ExeContext and its number. numbers.c also answers the
 * engine's questions about a stack.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_HOST_NUMBERS_H
#define HT_TOOL_HOST_NUMBERS_H

#include "tool/host/stacks.h"

/* The number of these frames, at most --num-callers of them. The same addresses get a new number
 * once a library among them has been unloaded. */
HtStack ht_number_stack(const Addr* ips, UInt n_ips, Bool cut);

#endif
