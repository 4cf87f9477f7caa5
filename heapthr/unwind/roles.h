/* What a code address means for the stack that it appears in: which frames are kept, and where a
 * stack ends. Every unwinder shapes its stacks by this one rule.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_UNWIND_ROLES_H
#define HT_UNWIND_ROLES_H

#include "engine/host/port.h"

typedef enum {
   HT_ROLE_PLAIN,
   HT_ROLE_MAIN,        /* kept; it is the last frame if the next is nameless */
   HT_ROLE_LIBC,        /* in the C library, with a symbol */
   HT_ROLE_NAMELESS,    /* in the C library, with no symbol: it may be what calls main */
   HT_ROLE_PRELOAD,     /* ours: left out */
   HT_ROLE_WRAPPER,     /* the agent's: left out, but it stands for a function of the C library */
   HT_ROLE_INTERPRETER, /* left out where a script's frames stand for it */
   HT_ROLE_LAST,        /* kept, and has no caller, such as clone */
   HT_ROLE_BEYOND,      /* no part of the stack: start-up code, or no code at all */
} HtRole;

typedef enum {
   HT_IN_PROGRAM, /* or in no file */
   HT_IN_LIBRARY,
   HT_IN_LIBC,
   HT_IN_LOADER,
   HT_IN_HEAPTHR,
} HtObjectKind;

/* `path` may be NULL. */
HtObjectKind ht_object_kind(const char* path);

/* Whether a role in such an object depends on the function. No other library starts a program. */
static inline bool ht_role_needs_function(HtObjectKind kind)
{
   return kind == HT_IN_PROGRAM || kind == HT_IN_LIBC;
}

/* `function` is the symbol around the address, or NULL. */
HtRole ht_role_of(HtObjectKind kind, const char* function, bool show_below_main);

/* Whether this is the C library's code with which each thread but the first begins. */
bool ht_is_below_thread_function(HtObjectKind kind, const char* function);

/* A walk takes time for each frame, so deep recursion in a script must end it too. */
enum { HT_MOST_HIDDEN_FRAMES = 1000 };

/* A trace is a stack that is being put together, from the innermost frame outward. */
typedef struct {
   uintptr_t* ips; /* a caller's is the last byte of its call */
   uint32_t max_ips;
   bool in_script; /* the interpreter's frames are hidden */
   bool cut;
   uint32_t n_ips, n_hidden;
   HtRole last_role;
} HtTrace;

static inline void ht_trace_restart(HtTrace* trace)
{
   *trace = (HtTrace){.ips = trace->ips, .max_ips = trace->max_ips, .in_script = trace->in_script};
}

/* Offers the next frame. Returns whether the stack may go on. */
static inline bool ht_trace_add(HtTrace* trace, uintptr_t ip, HtRole role)
{
   if (role == HT_ROLE_BEYOND || (role == HT_ROLE_NAMELESS && trace->last_role == HT_ROLE_MAIN))
      return false;
   const HtRole callee = trace->last_role;
   trace->last_role = role;
   if (role == HT_ROLE_PRELOAD || role == HT_ROLE_WRAPPER)
      return true;
   if (role == HT_ROLE_INTERPRETER && trace->in_script) {
      trace->cut = ++trace->n_hidden == HT_MOST_HIDDEN_FRAMES;
      /* The C library's caller stays: it tells whose mapping or buffer this is. */
      if (trace->n_hidden > 1 ||
          (callee != HT_ROLE_LIBC && callee != HT_ROLE_NAMELESS && callee != HT_ROLE_WRAPPER))
         return !trace->cut;
   }
   if (trace->n_ips == trace->max_ips) {
      trace->cut = true;
      return false;
   }
   trace->ips[trace->n_ips++] = ip;
   return role != HT_ROLE_LAST;
}

#endif
