/* The first step in dividing the resident set: the parts that /proc/PID/smaps alone can tell.
 *
 * What is left is private anonymous memory that neither the program nor heapthr is known to have
 * mapped. It is given as stretches, for pinning.h to divide by the blocks in them.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TRACK_RESIDENT_REGIONS_H
#define HT_TRACK_RESIDENT_REGIONS_H

#include "engine/model/containers.h"
#include "engine/model/resident_set.h"

/* Part of one region. */
typedef struct {
   uintptr_t start, end;
   bool is_break; /* the kernel's [heap] */
   /* The part that its pages belong to, up to its first block, judging by the region below it:
    * HT_PART_STACKS, HT_PART_GLOBALS or HT_PART_HEAPTHR. HT_N_PARTS if that doesn't tell. */
   HtPart opening;
} HtStretch;

/* Both lists are in order of address. */
typedef struct {
   HT_VECTOR(HtStretch) stretches;
   HT_VECTOR(HtExtent) resident; /* the runs of resident pages within the stretches */
} HtAnonymous;

/* Adds to the division's parts, and sets its allocator. Returns NULL if the program's regions can't
 * be read. The result lasts until the next call. */
const HtAnonymous* ht_resident_regions_read(HtDivision* division);

#endif
