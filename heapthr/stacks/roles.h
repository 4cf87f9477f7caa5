/* What a code address means for the stack that it appears in: which frames are kept, and where a
 * stack ends. Both unwinders shape their stacks by this one rule.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_STACKS_ROLES_H
#define HT_STACKS_ROLES_H

#include "pub_tool_basics.h"
#include "pub_tool_options.h"

typedef enum {
   HT_ROLE_PLAIN,
   HT_ROLE_MAIN,     /* kept; it is the last frame if the next is nameless */
   HT_ROLE_NAMELESS, /* in the C library, with no symbol: it may be what calls main */
   HT_ROLE_PRELOAD,  /* ours: left out */
   HT_ROLE_LAST,     /* kept, and has no caller, such as clone */
   HT_ROLE_BEYOND,   /* no part of the stack: start-up code, or no code at all */
} HtRole;

/* The role of code mapped from `path`, or from no file if NULL. Slow: it may search the symbols. */
HtRole ht_role_of(Addr ip, const HChar* path);

/* A stack that is being put together, from the innermost frame outward. */
typedef struct {
   Addr* ips; /* room for --num-callers of them */
   UInt n_ips;
   Bool cut;
   HtRole last_role;
} HtTrace;

/* Offers the next frame. Returns whether the stack may go on. */
static inline Bool ht_trace_add(HtTrace* trace, Addr ip, HtRole role)
{
   if (role == HT_ROLE_BEYOND || (role == HT_ROLE_NAMELESS && trace->last_role == HT_ROLE_MAIN))
      return False;
   trace->last_role = role;
   if (role == HT_ROLE_PRELOAD)
      return True;
   if (trace->n_ips == (UInt)VG_(clo_backtrace_size)) {
      trace->cut = True;
      return False;
   }
   trace->ips[trace->n_ips++] = ip;
   return role != HT_ROLE_LAST;
}

#endif
