/* The leak search: which live blocks are lost, and what keeps the others. Its classes are
 * Memcheck's. It reads the program's memory, and changes none of it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ENGINE_LEAKS_LEAKS_H
#define HT_ENGINE_LEAKS_LEAKS_H

#include "pub_tool_basics.h"
#include "pub_tool_tooliface.h"

/* For every run. `prepared` is --leak-check=yes, with which the heap must clear reused blocks. */
void ht_leaks_init(Bool prepared);

/* For every thread: before its first instruction, and at its exit while it still has its row. */
void ht_leaks_thread_start(ThreadId tid);
void ht_leaks_thread_end(ThreadId tid);

/* In a prepared run, makes a block that ends in a return clear the stack that it leaves. */
void ht_leaks_instrument(IRSB* block, const VexGuestLayout* layout);

/* Searches, in any run, and sets the leak gauges and ht_keepers. Every thread's registers must be
 * in its guest state. Then takes a snapshot, unless `snapshot_name` is NULL, and returns the name
 * that it got, or NULL. */
const HChar* ht_leaks_search(const HChar* snapshot_name);

/* The latest search's totals, through VG_(umsg) or VG_(gdb_printf). Nothing if there was none. */
void ht_leaks_print_summary(UInt (*print)(const HChar* format, ...));

#endif
