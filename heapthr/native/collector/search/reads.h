/* Copying the program's memory. It provides ht_memory_read and ht_memory_visit.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_SEARCH_READS_H
#define HT_COLLECTOR_SEARCH_READS_H

/* Around a search, while the regions are known. In between, the memory must not change. */
void ht_reads_open(int lwp);
void ht_reads_close(void);

#endif
