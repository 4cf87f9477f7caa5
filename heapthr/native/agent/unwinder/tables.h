/* Who may change the tables that all threads share: code, memos and numbers. Searches take no lock.
 * A thread that finds the lock taken goes on without it, and only misses a chance to remember
 * something, so nobody ever waits: not a signal handler, and not a thread that holds other locks.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_NATIVE_AGENT_UNWINDER_TABLES_H
#define HT_NATIVE_AGENT_UNWINDER_TABLES_H

#include "engine/host/port.h"

/* The tables are valid while the two are equal. Expiry raises `wanted`, and emptying the tables
 * sets `held` to that. */
extern struct HtTableVersions {
   uint32_t wanted, held;
} ht_table_versions;

static inline uint32_t ht_tables_version(void)
{
   return __atomic_load_n(&ht_table_versions.wanted, __ATOMIC_ACQUIRE);
}

static inline bool ht_tables_hold(void)
{
   return ht_tables_version() == __atomic_load_n(&ht_table_versions.held, __ATOMIC_ACQUIRE);
}

/* The next thread to take the lock empties the code table and the memos, and with `numbers_too` the
 * numbers. */
void ht_tables_expire(bool numbers_too);

/* Takes the lock, to add what was found under `version`. False if it is taken, or if that version
 * has expired. */
bool ht_tables_try_lock(uint32_t version);
void ht_tables_unlock(void);

void ht_tables_after_fork(void);

#endif
