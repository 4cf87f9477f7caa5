/* process.c answers engine/host/process.h.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_TOOL_HOST_PROCESS_H
#define HT_TOOL_HOST_PROCESS_H

/* Call once the options are read. The run's time counts from here. */
void ht_process_describe(void);

/* Before a child may be born in a new namespace for pids: ht_process_pid then still gives each
 * process the pid that it has in this one. */
void ht_process_keep_numbering(void);

#endif
