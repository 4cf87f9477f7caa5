/* What keeps the reachable blocks, as the latest leak searches found it. A root is a place outside
 * the heap that holds a pointer, such as a global variable.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_MODEL_RETENTION_H
#define HT_MODEL_RETENTION_H

#include "engine/host/blocks.h"
#include "engine/host/memory.h"
#include "engine/model/containers.h"
#include "engine/model/texts.h"

typedef struct {
   HtText kind;       /* "global", "stack", "tls" or "mapping" */
   HtText name;       /* a global's symbol, demangled, or 0 */
   HtText object;     /* the path of the object that holds a global, or 0 */
   HtRecordId record; /* the thread that a stack or TLS belongs to, or HT_NONE */
} HtRoot;

/* The blocks of one site that one root keeps. */
typedef struct {
   HtSiteId site;
   uint32_t root;
   HtSiteId via; /* the nearest other site on the way from the root, or HT_NONE */
   uint64_t blocks, bytes;
} HtKept;

typedef HT_VECTOR(HtKept) HtKeptTable;

typedef struct {
   uint64_t time_us; /* that of its snapshot */
   HtKeptTable kept;
} HtEarlierSearch;

enum { HT_MOST_EARLIER_SEARCHES = 8 };

/* A search adds to `roots`, and empties and fills `kept`. The writer only reads them. */
extern struct HtRetention {
   HT_VECTOR(HtRoot) roots;
   HtKeptTable kept;
   HtEarlierSearch earlier[HT_MOST_EARLIER_SEARCHES]; /* the oldest first */
   uint32_t n_earlier;
} ht_retention;

/* Makes `kept` the newest of the earlier searches, in place of the oldest if there is no room. */
void ht_retention_set_aside(uint64_t time_us);

#endif
