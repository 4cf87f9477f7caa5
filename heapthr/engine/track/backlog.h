/* Allocations and frees that the heap has served, and that wait to be accounted.
 *
 * A large program's sites don't fit the processor's cache. One event after another would wait for
 * each site in turn, where a batch fetches them all at once. The order of events is kept, so every
 * figure comes out the same.
 *
 * Events wait only while one thread runs translated code. Whatever else reads or changes the model,
 * or a block's site, in that time must call ht_backlog_settle first.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ENGINE_TRACK_BACKLOG_H
#define HT_ENGINE_TRACK_BACKLOG_H

#include "tool/heap/heap.h"
#include "engine/model/threads.h"

/* Takes a block from the heap, for the site that the thread has at `stack`. Returns 0, and changes
 * nothing, when no room is left. */
uintptr_t ht_backlog_allocate(HtThread* thread, uint32_t stack, size_t szB, bool zeroed);

/* False, with nothing changed, unless a live block starts at `address`. */
bool ht_backlog_free(HtThread* thread, uintptr_t address);

void ht_backlog_settle(void);

#endif
