/* The sites of one part of the file, summed into functions and the calls between them.
 *
 * A function's repeats within a stack are functions of their own, so no cost is counted twice.
 * Where a part would have too many calls, the lightest branches of the tree are folded: their sites
 * hang under `(small stacks)`, called by the last frame that is kept. Every function's own cost
 * stays exact.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_FORMATS_CALLGRAPH_H
#define HT_FORMATS_CALLGRAPH_H

#include "engine/frames/tree.h"

typedef struct {
   HtFrameId frame;   /* one of its frames, or HT_NONE for a thread's root */
   HtRecordId record; /* of a root */
   uint32_t repeat;   /* 1 where its name first occurs in a stack, then 2, and so on */
   uint32_t first_cost;
} HtFunction;

/* What one line of a function allocated itself, or through one callee. */
typedef struct {
   uint32_t caller, line;
   uint32_t callee; /* HT_NONE for the caller's own cost */
   uint32_t next;   /* the caller's next cost, or HT_NONE */
} HtCost;

typedef struct {
   HT_VECTOR(HtFunction) functions;
   HT_VECTOR(HtCost) costs;
   HT_VECTOR(uint64_t) values; /* for each cost, one for each counter that the run has */
   bool folded;
} HtCallGraph;

/* Starts a write. `part_of_record` gives each thread record's part of the file. The tree of stacks
 * must be up to date. */
void ht_callgraph_begin(const uint32_t* part_of_record);
/* Call it for each part in order. The next call overwrites the result. */
const HtCallGraph* ht_callgraph_of_part(uint32_t part);
void ht_callgraph_end(void);

#endif
