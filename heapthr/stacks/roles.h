/* What a code address means for the stack that it appears in: which frames are kept, and where a
 * stack ends. Both unwinders cut their stacks to shape by this one rule.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_STACKS_ROLES_H
#define HT_STACKS_ROLES_H

#include "pub_tool_basics.h"

typedef enum {
   HT_ROLE_PLAIN,
   HT_ROLE_MAIN,     /* kept; it is the last frame if the next is nameless */
   HT_ROLE_NAMELESS, /* in the C library, with no symbol: it may be what calls main */
   HT_ROLE_PRELOAD,  /* ours: left out */
   HT_ROLE_LAST,     /* kept, and has no caller, such as clone */
   HT_ROLE_BEYOND,   /* no part of the stack: start-up code, or no code at all */
} HtRole;

/* Slow: it searches the symbols. The answer holds until the mapping at `ip` changes. */
HtRole ht_role_of(Addr ip);

/* Whether a stack ends before a frame with this role, given the role of the frame that it called.
 */
static inline Bool ht_role_is_past_end(HtRole role, HtRole callee)
{
   return role == HT_ROLE_BEYOND || (role == HT_ROLE_NAMELESS && callee == HT_ROLE_MAIN);
}

#endif
