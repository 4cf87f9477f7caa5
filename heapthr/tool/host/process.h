/* process.c answers engine/host/process.h.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_TOOL_HOST_PROCESS_H
#define HT_TOOL_HOST_PROCESS_H

#include <stdbool.h>

/* Call once the options are read. The run's time counts from here. */
void ht_process_describe(void);

/* Before a child may be born in a new namespace for pids: ht_process_pid then still gives each
 * process the pid that it has in this one. */
void ht_process_keep_numbering(void);
/* Whether that holds after the next exec too, which must be a traced one. */
void ht_process_pass_numbering(bool to_next_program);

#endif
