/* What keeps the reachable blocks, as the latest leak search found it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_MODEL_KEEPERS_H
#define HT_MODEL_KEEPERS_H

#include "model/containers.h"
#include "model/texts.h"

#define HT_NONE UINT32_MAX

typedef struct {
   HtText kind;   /* "global", "stack", "tls" or "mapping" */
   HtText name;   /* a global's symbol, demangled, or 0 */
   HtText object; /* the path of the object that holds a global, or 0 */
   uint32_t row;  /* the index of the thread that a stack or TLS belongs to, or HT_NONE */
} HtRoot;

typedef struct {
   uint32_t site, root;
   uint32_t via; /* the nearest other site on the way from the root, or HT_NONE */
   uint64_t blocks, bytes;
} HtKept;

/* A search empties and fills both tables; the writer only reads them. */
extern struct HtKeepers {
   HT_VECTOR(HtRoot) roots;
   HT_VECTOR(HtKept) kept;
} ht_keepers;

#endif
