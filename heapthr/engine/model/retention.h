/* What keeps the reachable and the possibly lost blocks, as the latest leak searches found it. A
 * root is a place outside the heap that holds a pointer, such as a global variable. A way is the
 * chain of blocks from a root to a block that it keeps.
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
   uint64_t address;  /* of a global with a symbol, as the object's own symbols count; or 0 */
} HtRoot;

#define HT_NO_OFFSET UINT64_MAX

/* The last step of a way: blocks of one kind, and where their holder points to them. The holder is
 * the root or block one step earlier. */
typedef struct {
   uint32_t up;        /* the holder's way, which comes earlier; HT_NONE if the root holds them */
   HtSiteId site;      /* of one of them */
   uint64_t block_szB; /* 0 if they differ */
   uint64_t offset;    /* of the pointer in its block or global, or else HT_NO_OFFSET */
   bool many;          /* `offset` is one of many, as in an array */
} HtWay;

typedef HT_VECTOR(HtWay) HtWayTable;

typedef struct {
   uint32_t root;
   uint32_t way; /* or HT_NONE */
   bool gap;     /* `way` ends at some holder: the steps from there on were left out */
} HtWayPlace;

/* The blocks of one site and class that one root keeps by one way. */
typedef struct {
   HtSiteId site;
   HtSiteId via; /* the nearest other site on the way from the root, or HT_NONE */
   HtWayPlace place;
   bool possibly_lost;
   uint64_t blocks, bytes;
} HtKept;

typedef HT_VECTOR(HtKept) HtKeptTable;

typedef struct {
   uint64_t time_us; /* of an earlier search: that of its snapshot */
   HtKeptTable kept;
   HtWayTable ways;
} HtSearch;

enum { HT_MOST_EARLIER_SEARCHES = 8 };

/* A search adds to `roots`, and empties and fills `latest`. The writer only reads them. */
extern struct HtRetention {
   HT_VECTOR(HtRoot) roots;
   HtSearch latest;
   HtSearch earlier[HT_MOST_EARLIER_SEARCHES]; /* the oldest first */
   uint32_t n_earlier;
} ht_retention;

/* Makes `latest` the newest of the earlier searches, in place of the oldest if there is no room. */
void ht_retention_set_aside(uint64_t time_us);

#endif
