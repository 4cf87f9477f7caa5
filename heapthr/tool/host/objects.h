/* The objects that the core has loaded. objects.c also answers the engine's questions about them.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_TOOL_HOST_OBJECTS_H
#define HT_TOOL_HOST_OBJECTS_H

#include "pub_tool_basics.h"

/* Records what was loaded since the last call, while its file is still there. Call it after each
 * system call: it is one test when nothing was. */
void ht_objects_notice(void);
/* Call before the core hears that the program has unmapped a range. */
void ht_objects_unmapping(Addr start, SizeT szB);

#endif
