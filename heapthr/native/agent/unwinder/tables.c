/* Expiry only changes a number, so that any thread can ask for it at any time.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/unwinder/tables.h"

#include "native/agent/unwinder/numbers.h"
#include "unwind/code.h"
#include "unwind/memos.h"

/* Apart, since every allocation reads the versions. */
struct HtTableVersions ht_table_versions __attribute__((aligned(64)));
static struct {
   bool locked, numbers_expired;
} __attribute__((aligned(64))) state;

void ht_tables_expire(bool numbers_too)
{
   if (numbers_too)
      __atomic_store_n(&state.numbers_expired, true, __ATOMIC_SEQ_CST);
   __atomic_fetch_add(&ht_table_versions.wanted, 1, __ATOMIC_SEQ_CST);
}

bool ht_tables_try_lock(uint32_t version)
{
   if (__atomic_exchange_n(&state.locked, true, __ATOMIC_ACQUIRE))
      return false;
   const uint32_t wanted = ht_tables_version();
   if (ht_table_versions.held != wanted) {
      if (__atomic_exchange_n(&state.numbers_expired, false, __ATOMIC_SEQ_CST))
         ht_numbers_forget();
      ht_code_forget();
#if defined(__x86_64__)
      ht_memos_forget();
#endif
      __atomic_store_n(&ht_table_versions.held, wanted, __ATOMIC_RELEASE);
   }
   if (version != wanted)
      ht_tables_unlock();
   return version == wanted;
}

void ht_tables_unlock(void)
{
   __atomic_store_n(&state.locked, false, __ATOMIC_RELEASE);
}

void ht_tables_after_fork(void)
{
   if (state.locked) {
      ht_tables_expire(true);
      ht_tables_unlock();
   }
}
