/* The memory where a search starts, and what to call each part of it. Private to leaks/.
 *
 * As in Memcheck, that is each writable mapping of the program but the heap's, less the dead part
 * of each stack.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_LEAKS_ROOTS_H
#define HT_LEAKS_ROOTS_H

#include "engine/model/retention.h"

/* A block that roots of several kinds keep is charged to the kind that comes first here. */
typedef enum {
   HT_ROOT_GLOBAL,
   HT_ROOT_TLS,
   HT_ROOT_STACK,
   HT_ROOT_MAPPING,
   HT_N_ROOT_KINDS
} HtRootKind;

typedef struct {
   uintptr_t start, end;
   HtRootKind kind;
   HtText object;     /* of globals, or 0 */
   HtRecordId record; /* of a stack or TLS, or HT_NONE */
} HtRootArea;

/* Finds the areas, which don't overlap. They last until the next call. */
const HtRootArea* ht_roots_find(size_t* count);

/* Finds or adds the root of the word at `address`, and returns its index in ht_retention.roots.
 * Address 0 means a register. `offset` becomes the word's offset in its global variable, or
 * HT_NO_OFFSET. */
uint32_t ht_root_at(const HtRootArea* area, uintptr_t address, uint64_t* offset);

#endif
