/* Under --leak-check=yes, code that returns clears the stack that it leaves.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_TOOL_INSTRUMENT_RED_ZONE_H
#define HT_TOOL_INSTRUMENT_RED_ZONE_H

#include "pub_tool_basics.h"
#include "pub_tool_tooliface.h"

void ht_red_zone_instrument(IRSB* block, const VexGuestLayout* layout);

#endif
