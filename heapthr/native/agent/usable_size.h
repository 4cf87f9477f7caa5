/* Asking the program's allocator how large a block of malloc really is.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_AGENT_USABLE_SIZE_H
#define HT_AGENT_USABLE_SIZE_H

#include <stddef.h>

/* As the agent is loaded, if an option needs it. */
void ht_usable_size_prepare(void);

/* 0 for NULL, and SIZE_MAX if the allocator doesn't tell. */
size_t ht_usable_szB(void* block);

#endif
