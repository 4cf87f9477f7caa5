/* The kernel's page map, which says of each page of the program whether it has been set up.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_BASE_PAGE_MAP_H
#define HT_BASE_PAGE_MAP_H

#include "engine/host/port.h"

#define HT_PAGE_IS_PRESENT (1ULL << 63)
#define HT_PAGE_IS_SWAPPED (1ULL << 62)
#define HT_PAGE_IS_GUARD (1ULL << 58)
#define HT_PAGE_IS_EXCLUSIVE (1ULL << 56)

/* Reads an entry for each of `n_pages` from `first_page` on, and returns how many it got: 0 on
 * failure. `fd` comes from ht_process_open("pagemap"), and may be its failure. */
size_t ht_page_map_read(int fd, uintptr_t first_page, size_t n_pages, uint64_t* entries);

/* Whether the program may have written to the page. Only a shared mapping can have written pages
 * that the page map lacks: after a fork, or once they have been written back. */
static inline bool ht_page_was_touched(uint64_t entry)
{
   return (entry & (HT_PAGE_IS_PRESENT | HT_PAGE_IS_SWAPPED)) && !(entry & HT_PAGE_IS_GUARD);
}

#endif
