/* Host interface 5 of 5: the program's memory. The engine never dereferences one of the program's
 * addresses: it gets copies. The program has the engine's word size.
 *
 * Only the leak search, --resident, pool annotations and HEAPTHR_SET_TYPE come here. A recorder
 * without them may answer false to everything, and visit nothing.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_HOST_MEMORY_H
#define HT_HOST_MEMORY_H

#include "engine/host/port.h"

/* Copies all of the bytes, or returns false. It survives any address, and reads no device. */
bool ht_memory_read(void* to, uintptr_t from, size_t szB);

/*--- Regions ---*/

/* A run of pages that are mapped alike. */
typedef struct {
   uintptr_t start, end;
   bool readable, writable, executable;
   bool is_heap;     /* malloc serves blocks from it, so it is no root */
   bool is_file;     /* it maps a file */
   uint64_t offset;  /* in that file */
   const char* path; /* of that file, or NULL; valid until the next region is given */
} HtRegion;

/* False if the program has nothing mapped at `address`. */
bool ht_memory_region_at(uintptr_t address, HtRegion* region);
/* `visit` may call ht_memory_read. */
void ht_memory_each_region(void (*visit)(const HtRegion* region));

/* As mincore, for when the page map can't be read: sets bit 0 of a byte for each page that is in
 * memory. False if that can't be told either. */
bool ht_memory_residence(uintptr_t first_page, size_t n_pages, uint8_t* present);

/*--- The leak search ---*/

/* Makes the program stand still until ht_memory_close, with all of its events reported. Returns
 * NULL, or why that can't be done and the way out, with no full stop at the end. The events that it
 * reports may include other requests. */
const char* ht_memory_hold(void);
/* After a hold that has succeeded, these two enclose the search's reads. */
void ht_memory_open(void);
void ht_memory_close(void);

/* `words` are the program's from `address` on, or a copy of them. A visitor may call
 * ht_memory_read and ht_memory_region_at, but not ht_memory_visit. */
typedef void HtWordsVisitor(const uintptr_t* words, size_t n_words, uintptr_t address);

/* Visits the aligned words of [start, end) that can be read, in runs. It should skip the pages that
 * the program has never touched, since they hold no pointer: see engine/base/page_map.h. */
void ht_memory_visit(uintptr_t start, uintptr_t end, HtWordsVisitor* visit);

/* Whether the latest search may have taken pages in swap for untouched ones. */
bool ht_memory_may_miss_swapped(void);

/* A thread record's place in the table of engine/model/threads.h: ht_threads[slot].record->id. */
typedef uint32_t HtRecordId;

/* Where a thread's stack and thread-local storage lie. dead_start <= live_start <= stack_end. */
typedef struct {
   uintptr_t dead_start; /* from here, frames that have returned */
   uintptr_t live_start; /* from here, frames that may be in use */
   uintptr_t first_sp;   /* above it, the stack may give way to thread-local storage */
   uintptr_t stack_end;
   uintptr_t thread_pointer; /* 0 if unknown */
   HtRecordId record;
} HtThreadAreas;

/* Visits the ended threads whose stack is still there, if any are known, then the running ones. */
void ht_memory_each_thread(void (*visit)(const HtThreadAreas* areas));
/* Visits the general registers of each running thread. */
void ht_memory_each_register(void (*visit)(HtRecordId record, uintptr_t value));

#endif
