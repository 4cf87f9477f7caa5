/* The rule by which the core would step from a frame at an address.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_HOST_RULES_H
#define HT_TOOL_HOST_RULES_H

#include "unwind/rules.h"

#include "pub_tool_basics.h"

/* Slow: it searches the call frame information. */
HtRule ht_rule_at(Addr ip);

#endif
