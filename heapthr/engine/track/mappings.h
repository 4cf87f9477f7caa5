/* The program's own anonymous mappings, and its break.
 *
 * A page is open while it can be accessed. It then counts for the thread and stack that mapped or
 * opened it: as `mapped_bytes`, or with --pages-as-heap=yes as a block. Files, thread stacks and
 * what the dynamic linker maps don't count.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TRACK_MAPPINGS_H
#define HT_TRACK_MAPPINGS_H

#include "engine/host/blocks.h"
#include "engine/host/process.h"

/* A recorder reports each call that succeeded. Pages are `open` if they can be accessed at all.
 * ht_mappings_map is for anonymous memory: report a mapping of a file as an unmap of its range. */
void ht_mappings_map(HtSlot slot, uintptr_t start, size_t szB, bool open, bool as_stack);
void ht_mappings_unmap(HtSlot slot, uintptr_t start, size_t szB);
void ht_mappings_protect(HtSlot slot, uintptr_t start, size_t szB, bool open);
void ht_mappings_remap(HtSlot slot, uintptr_t old_start, size_t old_szB, uintptr_t start,
                       size_t szB);
/* The first call only tells where the break is. */
void ht_mappings_set_break(HtSlot slot, uintptr_t new_break);
/* The thread in `slot` has created a thread that starts with this stack pointer. */
void ht_mappings_thread_stack(HtSlot slot, uintptr_t sp);

/* A pool cuts a piece here. */
void ht_mappings_note_piece(uintptr_t address);

/* The run of accessible pages that holds this address. */
bool ht_mappings_find(uintptr_t address, HtBlock* pages);

/* Visits each run of pages that counts, in order of address. */
void ht_mappings_each(void (*visit)(const HtBlock* pages));
/* The same, with the runs of sites that aren't counted. */
void ht_mappings_each_open(void (*visit)(const HtBlock* pages));

/* Adds the live pages, where they are blocks, to ht_ages. Needs --lifetimes=yes. */
void ht_mappings_count_ages(void);

#endif
