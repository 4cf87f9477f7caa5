/* Clears and moves the program's bytes without making untouched pages real: reading such a page
 * costs no memory, and writing to it does.
 *
 * Addresses are multiples of HT_BYTES_UNIT, and each size is rounded up to one. A range of
 * megabytes starts on a page.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_HEAP_BYTES_H
#define HT_TOOL_HEAP_BYTES_H

#include "engine/host/port.h"

#define HT_BYTES_UNIT 16

void ht_bytes_clear(uintptr_t start, size_t szB);
/* The same from any start. The end is still rounded up. */
void ht_bytes_clear_exactly(uintptr_t start, size_t szB);
/* The ranges don't overlap, and what is left in the source is undefined. */
void ht_bytes_move(uintptr_t to, uintptr_t from, size_t szB);

#endif
