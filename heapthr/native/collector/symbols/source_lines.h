/* Source lines and inlined functions, from an object's DWARF.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_SYMBOLS_SOURCE_LINES_H
#define HT_COLLECTOR_SYMBOLS_SOURCE_LINES_H

#include "engine/host/symbols.h"
#include "engine/model/containers.h"

#include <elfutils/libdw.h>

typedef struct HtSourceLines HtSourceLines;

HtSourceLines* ht_source_lines_new(Dwarf* dwarf);
void ht_source_lines_free(HtSourceLines* lines);

/* Its strings are from malloc. */
typedef HT_VECTOR(HtLevel) HtLevelList;

/* Fills an empty list with at least one level, innermost first. The last is the real function,
 * which gets no name here. `lines` may be NULL. */
void ht_source_levels_at(HtSourceLines* lines, uint64_t offset, HtLevelList* levels);

#endif
