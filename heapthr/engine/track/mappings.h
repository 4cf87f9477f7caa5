/* The program's own anonymous mappings, and its break.
 *
 * A page counts while it can be accessed, for the thread and stack that mapped or opened it: as
 * `mapped_bytes`, or with --pages-as-heap=yes as a block. Files, thread stacks and what the dynamic
 * linker maps are set aside.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ENGINE_TRACK_MAPPINGS_H
#define HT_ENGINE_TRACK_MAPPINGS_H

#include "tool/heap/heap.h"

#include "pub_tool_basics.h"

/* Call once the options are read. */
void ht_mappings_init(void);

void ht_mappings_after_syscall(ThreadId tid, UInt number, const UWord* arguments, SysRes result);

/* A pool cuts a piece here. */
void ht_mappings_note_piece(Addr address);

/* Visits each run of pages that counts, in order of address. */
void ht_mappings_each(void (*visit)(const HtBlock* pages));

/* Adds the live pages, where they are blocks, to ht_ages. Needs --lifetimes=yes. */
void ht_mappings_count_ages(void);

#endif
