/* The leak search: which live blocks are lost, and what keeps the others. Its classes are
 * Memcheck's. It reads the program's memory, and changes none of it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_LEAKS_LEAKS_H
#define HT_LEAKS_LEAKS_H

#include "engine/base/format.h"

/* Searches, with or without --leak-check=yes, and sets the leak gauges and ht_retention. The
 * program must stand still, with all of its events reported. Then takes a snapshot, and returns the
 * name that it got, or NULL past a limit. The search at the end has a NULL name, and takes none. */
const char* ht_leaks_search(const char* snapshot_name);
bool ht_leaks_searched_at_end(void);

/* Prints the latest search's totals, or nothing if there was no search. */
void ht_leaks_print_summary(HtPrinter* print);

#endif
