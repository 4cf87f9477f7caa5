/* What a code address means for the stack that it appears in: which frames are kept, and where a
 * stack ends. Both unwinders shape their stacks by this one rule.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_UNWIND_ROLES_H
#define HT_UNWIND_ROLES_H

#include "pub_tool_basics.h"
#include "pub_tool_options.h"

typedef enum {
   HT_ROLE_PLAIN,
   HT_ROLE_MAIN,        /* kept; it is the last frame if the next is nameless */
   HT_ROLE_LIBC,        /* in the C library, with a symbol */
   HT_ROLE_NAMELESS,    /* in the C library, with no symbol: it may be what calls main */
   HT_ROLE_PRELOAD,     /* ours: left out */
   HT_ROLE_INTERPRETER, /* left out where a script's frames stand for it */
   HT_ROLE_LAST,        /* kept, and has no caller, such as clone */
   HT_ROLE_BEYOND,      /* no part of the stack: start-up code, or no code at all */
} HtRole;

/* The role of code mapped from `path`, or from no file if NULL. Slow: it may search the symbols. */
HtRole ht_role_of(Addr ip, const HChar* path);

/* Gives the interpreter's role to all code mapped from `path`. False if nothing changes. */
Bool ht_role_add_interpreter(const HChar* path);

/* A walk takes time for each frame, so deep recursion in a script must end it too. */
enum { HT_MOST_HIDDEN_FRAMES = 1000 };

/* A stack that is being put together, from the innermost frame outward. */
typedef struct {
   Addr* ips; /* room for --num-callers of them */
   UInt n_ips;
   Bool cut;
   Bool in_script; /* the interpreter's frames are hidden */
   UInt n_hidden;
   HtRole last_role;
} HtTrace;

/* Offers the next frame. Returns whether the stack may go on. */
static inline Bool ht_trace_add(HtTrace* trace, Addr ip, HtRole role)
{
   if (role == HT_ROLE_BEYOND || (role == HT_ROLE_NAMELESS && trace->last_role == HT_ROLE_MAIN))
      return False;
   const HtRole callee = trace->last_role;
   trace->last_role = role;
   if (role == HT_ROLE_PRELOAD)
      return True;
   if (role == HT_ROLE_INTERPRETER && trace->in_script) {
      trace->cut = ++trace->n_hidden == HT_MOST_HIDDEN_FRAMES;
      /* The C library's caller stays: it tells whose mapping or buffer this is. */
      if (trace->n_hidden > 1 || (callee != HT_ROLE_LIBC && callee != HT_ROLE_NAMELESS))
         return !trace->cut;
   }
   if (trace->n_ips == (UInt)VG_(clo_backtrace_size)) {
      trace->cut = True;
      return False;
   }
   trace->ips[trace->n_ips++] = ip;
   return role != HT_ROLE_LAST;
}

#endif
