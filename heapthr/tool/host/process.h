/* process.c answers engine/host/process.h.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_TOOL_HOST_PROCESS_H
#define HT_TOOL_HOST_PROCESS_H

/* Call once the options are read. The run's time counts from here. */
void ht_process_describe(void);

#endif
