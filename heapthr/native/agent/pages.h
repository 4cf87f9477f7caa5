/* The agent's own memory. It comes from the kernel, since the agent runs inside malloc, and it is
 * neither recorded nor a root of the leak search.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_AGENT_PAGES_H
#define HT_AGENT_PAGES_H

#include <stddef.h>

/* Zeroed pages, or NULL. */
void* ht_agent_map(size_t szB);
void ht_agent_unmap(void* start, size_t szB);

/* Zeroes pages from ht_agent_map, and gives their memory back if it can. They stay mapped. */
void ht_agent_clear(void* start, size_t szB);

#endif
