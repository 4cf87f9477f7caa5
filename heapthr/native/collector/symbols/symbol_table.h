/* An object's functions or variables, from its ELF symbol tables.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_SYMBOLS_SYMBOL_TABLE_H
#define HT_COLLECTOR_SYMBOLS_SYMBOL_TABLE_H

#include "native/collector/symbols/spans.h"

#include <libelf.h>

typedef enum { HT_FUNCTIONS, HT_VARIABLES, HT_N_SYMBOL_KINDS } HtSymbolKind;

/* Sorted, with one name for each range. Either file may be NULL. The names belong to the files. */
HtAddressSpans ht_read_symbols(Elf* object, Elf* debug, HtSymbolKind kind);

bool ht_has_section(Elf* elf, const char* name);

/* As the Valgrind tool spells it: demangled, and without a version. The caller frees it. */
char* ht_readable_name(const char* symbol);

#endif
