/* The memory where a search starts, and what to call each part of it. Private to leaks/.
 *
 * As in Memcheck, that is each writable mapping of the program but the heap's, less the dead part
 * of each stack.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ENGINE_LEAKS_ROOTS_H
#define HT_ENGINE_LEAKS_ROOTS_H

#include "engine/model/retention.h"

#include "pub_tool_basics.h"

/* A block that several kinds keep is given to the first. */
typedef enum {
   HT_ROOT_GLOBAL,
   HT_ROOT_TLS,
   HT_ROOT_STACK,
   HT_ROOT_MAPPING,
   HT_N_ROOT_KINDS
} HtRootKind;

typedef struct {
   Addr start, end;
   HtRootKind kind;
   HtText object; /* of globals, or 0 */
   UInt row;      /* of a stack or TLS, or HT_NONE */
} HtRootArea;

/* Finds the areas, which don't overlap. They last until the next call. */
const HtRootArea* ht_roots_find(SizeT* count);

/* The row in the table of roots, made if need be, for the word at `address`; 0 is a register. */
UInt ht_root_at(const HtRootArea* area, Addr address);

#endif
