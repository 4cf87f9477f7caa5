/* The file is an array of 64-bit entries, by the page's number.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "engine/base/page_map.h"

#include "engine/base/linux.h"

size_t ht_page_map_read(int fd, uintptr_t first_page, size_t n_pages, uint64_t* entries)
{
   const long szB = ht_call(__NR_pread64, fd, entries, n_pages * sizeof *entries,
                            first_page / ht_page_szB() * sizeof *entries);
   return szB > 0 ? (size_t)szB / sizeof *entries : 0;
}
