/* A program or library as it was when it was loaded, and the names in it. Its file stays open, so
 * it may be deleted or replaced. Nothing is read until it is asked for.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_SYMBOLS_OBJECT_H
#define HT_COLLECTOR_SYMBOLS_OBJECT_H

#include "native/collector/symbols/source_lines.h"
#include "native/collector/symbols/symbol_table.h"
#include "unwind/roles.h"

typedef struct HtElfObject HtElfObject;

/* Takes over the descriptor. One file that is loaded twice is one object. NULL if `fd` is -1. */
HtElfObject* ht_object_of_file(int fd);
/* For a file that can't be opened. Its debug file may yet be found by the build ID. */
HtElfObject* ht_object_without_file(const char* path, const char* build_id);

/* Whether the object has `build_id`, which was read from the program's memory and may be NULL. */
bool ht_object_confirm(HtElfObject* object, const char* build_id);

/* The program has unloaded it, and is free to overwrite the file. */
void ht_object_unloaded(HtElfObject* object);

HtObjectFile ht_object_file(const HtElfObject* object);
HtObjectKind ht_kind_of_object(const HtElfObject* object);

/* The result holds until the next call for the same object. NULL if there is none. */
const HtAddressSpan* ht_object_symbol_at(HtElfObject* object, HtSymbolKind kind, uint64_t offset);
const HtAddressSpan* ht_object_function_named(HtElfObject* object, const char* name);
/* Each is NULL if the object has none. */
HtSourceLines* ht_object_lines(HtElfObject* object);
Dwarf_CFI* ht_object_debug_frame(HtElfObject* object);

/* All that its segments cover, and the part that no file backs. Empty if unknown. */
typedef struct {
   HtAddressSpan whole, bss;
} HtObjectLayout;

HtObjectLayout ht_object_layout(HtElfObject* object);

#endif
