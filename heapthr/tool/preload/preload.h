/* What the files of the preload share.
 *
 * The preload runs inside the program. It holds Valgrind's stock replacements, and our own entries,
 * which outrank them: an entry has the stock one's class tag, with the highest priority, 9.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_PRELOAD_PRELOAD_H
#define HT_TOOL_PRELOAD_PRELOAD_H

#include "tool/preload/calls.h"

#include "pub_tool_basics.h"
#include "pub_tool_redir.h"

/* Any object that exports the function, unless --soname-synonyms narrows it. */
#define HT_ANY_ALLOCATOR VG_SO_SYN(somalloc)

#define HT_HIDDEN __attribute__((visibility("hidden")))

extern HT_HIDDEN HtCalls ht_preload_calls;
HT_HIDDEN void ht_preload_connect(void);

/* The dynamic linker allocates before it runs any constructor. */
static inline const HtCalls* ht_tool(void)
{
   if (__builtin_expect(!ht_preload_calls.allocate, 0))
      ht_preload_connect();
   return &ht_preload_calls;
}

/* Defines a function with its prototype. The body follows. */
#define HT_DEFINE(Result, name, parameters) \
   Result name parameters;                  \
   Result name parameters

#endif
