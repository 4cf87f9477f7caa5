/* The functions that a code address lies in: those inlined there, and the real one around them.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_HOST_INLINES_H
#define HT_TOOL_HOST_INLINES_H

#include "engine/model/texts.h"

#include "pub_tool_basics.h"

typedef struct {
   HtText function, file; /* 0 if unknown */
   uint32_t line;         /* 0 if unknown */
} HtLevel;

/* Innermost first. There is always one, and the last is the real function. */
typedef struct {
   const HtLevel* at;
   uint32_t n;
} HtLevels;

/* Slow: it searches the debug information. The next call overwrites the result. */
HtLevels ht_levels_at(DiEpoch epoch, Addr ip);

#endif
