/* What is known of the process's resident set: its size over time, and its division into parts at
 * each named snapshot and at the latest write. Only a recorder that leaves the program its own
 * process and allocator records these.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_MODEL_RESIDENT_SET_H
#define HT_MODEL_RESIDENT_SET_H

#include "engine/model/allocators.h"

/*--- Over time. The bins are the timeline's in kind, but have a width of their own. ---*/

typedef struct {
   bool is_sampled; /* or else the rest is 0 */
   uint64_t high_szB, end_szB;
} HtResidentBin;

/* `high_szB` is the most since the sample before. Times must not run back. They may be ahead of the
 * model's clock. */
void ht_resident_set_add(uint64_t time_us, uint64_t szB, uint64_t high_szB);

uint64_t ht_resident_bin_width_us(void);
uint32_t ht_resident_bin_count(void);
HtResidentBin ht_resident_bin(uint32_t number);

/*--- By part. docs/resident.md defines the parts. ---*/

typedef enum {
   HT_PART_LIVE_BLOCKS,
   HT_PART_ALLOCATOR_UNUSED,
   HT_PART_MAPPINGS,
   HT_PART_STACKS,
   HT_PART_GLOBALS,
   HT_PART_FILES,
   HT_PART_SHARED,
   HT_PART_HEAPTHR,
   HT_PART_OTHER,
   HT_PART_UNDIVIDED, /* for the first two parts, where not every block is known */
   HT_N_PARTS
} HtPart;

typedef struct {
   uint64_t time_us; /* of the measurement */
   uint64_t parts[HT_N_PARTS];
   HtAllocator allocator;
   uint32_t thread_heaps; /* glibc's, beside the main one */
   /* Up to then: the heap's peak, and the sum of the threads' own peaks. */
   uint64_t peak_bytes, thread_peaks_bytes;
   /* These are within HT_PART_ALLOCATOR_UNUSED. The last two are within the free pages. */
   uint64_t padding_szB, free_pages_szB;
   uint64_t returnable_szB; /* the allocator would give them back if asked */
   uint64_t heap_tops_szB;  /* at the ends of glibc's thread heaps, which malloc_trim leaves */
} HtDivision;

/* The division for the next named snapshot, or for a write. It replaces any that no snapshot has
 * taken. NULL repeats the latest, for a program that can no longer be measured. */
void ht_divisions_add(const HtDivision* division);

typedef struct {
   uint32_t named_before; /* how many named snapshots preceded it */
   HtDivision division;
} HtDivisionRow;

uint32_t ht_division_count(void);
const HtDivisionRow* ht_division(uint32_t number);

#endif
