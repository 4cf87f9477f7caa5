/* How the preload calls the tool. This is private to the two, which are built together.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_PRELOAD_CALLS_H
#define HT_TOOL_PRELOAD_CALLS_H

#include "valgrind.h"

/* The preload's first request. Its arguments are an HtCalls for the tool to fill in, and an
 * HtBindings. */
#define HT_USERREQ_CONNECT (VG_USERREQ_TOOL_BASE('H', 'T') + 0x1000)

/* The tool's answer when the original function must serve a call. No block has this address or
 * size. */
#define HT_DECLINED (~0UL)

/* The tool's functions, for VALGRIND_NON_SIMD_CALL. `original` is the function that was called. */
typedef struct {
   void* allocate;      /* (size, alignment): an address, or 0 */
   void* calloc;        /* (count, size): an address, or 0 */
   void* new_;          /* (size, alignment, original): an address, 0, or HT_DECLINED */
   void* delete_;       /* (address, original): 0, or HT_DECLINED */
   void* free;          /* (address, original): 0, or HT_DECLINED */
   void* realloc;       /* (address, size, original): an address, 0, or HT_DECLINED */
   void* usable_size;   /* (address, original): a size, or HT_DECLINED */
   void* create_thread; /* (start function) */
} HtCalls;

/* The preload makes this request as glibc starts to free its own buffers. The argument is a
 * function that abandons the job; or 0, when the job is over. */
#define HT_USERREQ_FREERES (HT_USERREQ_CONNECT + 1)

/* What the dynamic linker has bound these names to, or 0. */
typedef struct {
   unsigned long operators[6]; /* the forms of new and delete that the other forms call */
} HtBindings;

#endif
