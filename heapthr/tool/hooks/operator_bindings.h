/* Which calls the tool leaves to the function that the program called.
 *
 * A program's own operator new may count, add headers or draw on a pool, so it must run; what it
 * takes from malloc is counted there. An allocator library's operators never reach malloc, so the
 * tool serves them. The C++ library's it serves unless they would call another object's.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_HOOKS_OPERATOR_BINDINGS_H
#define HT_TOOL_HOOKS_OPERATOR_BINDINGS_H

#include "tool/preload/calls.h"

#include "pub_tool_basics.h"

void ht_operators_bind(const HtBindings* bindings);
/* Whether the preload was loaded, which a static program prevents. */
Bool ht_operators_are_bound(void);

/* Whether the tool serves calls of this form of new or delete. */
Bool ht_serves_operator(Addr original);

Bool ht_is_in_cxx_library(Addr original);

/* Whether `address`, which is no block of ours, may be one that the allocator with this free or
 * realloc gave out through an entry that isn't replaced. */
Bool ht_may_be_foreign(Addr address, Addr original);

/* The program unmapped this range, which may have held such functions. */
void ht_operators_forget_range(Addr start, SizeT szB);

#endif
