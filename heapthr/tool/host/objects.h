/* The objects that the core has loaded. objects.c also answers the engine's questions about them.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_TOOL_HOST_OBJECTS_H
#define HT_TOOL_HOST_OBJECTS_H

/* Records what was loaded since the last call, while its file is still there. Call it after each
 * system call: it is one test when nothing was. */
void ht_objects_notice(void);

#endif
