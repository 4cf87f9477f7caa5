/* The pages that the tool's heap serves the program from. The tool provides them in host/pages.c,
 * and the heap's property tests from libc.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_TOOL_HEAP_PAGES_H
#define HT_TOOL_HEAP_PAGES_H

#include "engine/host/port.h"

/* Memory for the program, in whole pages. ht_map returns zeroed pages, or 0 if it can't. */
uintptr_t ht_map(size_t szB);
void ht_unmap(uintptr_t start, size_t szB);
/* Whether that much more could be mapped. Asking costs no memory. */
bool ht_can_map(size_t szB);
/* Replaces these pages with fresh ones, whatever the program has mapped, protected or advised
 * there. */
void ht_renew(uintptr_t start, size_t szB);

#endif
