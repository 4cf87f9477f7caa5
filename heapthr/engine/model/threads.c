/* Numbering threads, sharing records, and remembering each thread's last allocation.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/threads.h"

HtThread* ht_threads;
HtSlot ht_slot_end;
struct HtRecords ht_records;

static uint32_t record_limit;
static uint32_t n_started;
static HtIndex shared_by_stack;

/* Threads, chained by the address of their last allocation. Any thread may free that block and
 * its address may be used again, so a free must find the thread without asking the block's record,
 * which may be shared. */
enum { LATEST_BITS = 9 };
static HtThread* by_latest[1 << LATEST_BITS];

void ht_threads_init(uint32_t n_slots, uint32_t max_own_records)
{
   ht_threads = ht_alloc_sparse(n_slots * sizeof *ht_threads);
   record_limit = max_own_records;
}

/* The creator's script frames, without its label. */
static HtTag creation_tag_of(const HtThread* creator)
{
   return ht_tag_of(
      (HtTagParts){.script_stack = ht_tag_parts(creator ? creator->tag : 0).script_stack});
}

static HtThreadRecord* new_record(const HtThread* creator, uint32_t creation_stack)
{
   HtThreadRecord* record = ht_alloc("ht.row", sizeof *record);
   record->id = ht_record_count();
   record->number = n_started;
   record->creator = creator ? creator->record->number : 0;
   record->creation_stack = creation_stack;
   record->creation_tag = creation_tag_of(creator);
   record->start_us = record->peak_time_us = ht_timeline.now_us;
   *ht_push(ht_records) = record;
   return record;
}

static HtThreadRecord* shared_record(const HtThread* creator, uint32_t creation_stack)
{
   const HtTag tag = creation_tag_of(creator);
   uint32_t hash = ht_hash(creation_stack, tag);
   for (HtProbe probe = ht_index_probe(&shared_by_stack, hash); ht_index_next(&probe);) {
      /* A cancelled thread leaves behind an entry for a record that is gone. */
      HtThreadRecord* record = probe.number < ht_record_count() ? ht_record(probe.number) : NULL;
      if (record && record->creation_stack == creation_stack && record->creation_tag == tag)
         return record;
   }
   HtThreadRecord* record = new_record(creator, creation_stack);
   record->shared = true;
   ht_index_add(&shared_by_stack, hash, record->id);
   return record;
}

void ht_thread_start(HtThread* thread, const HtThread* creator, uint32_t creation_stack)
{
   ht_assert(!thread->record);
   n_started++;
   ht_slot_end = HT_MAX(ht_slot_end, (HtSlot)(thread - ht_threads) + 1);
   HtThreadRecord* record = n_started <= record_limit ? new_record(creator, creation_stack)
                                                      : shared_record(creator, creation_stack);
   record->n_threads++;
   record->n_running++;
   *thread = (HtThread){.record = record, .collecting = !creator || creator->collecting};
}

static void vacate(HtThread* thread)
{
   ht_thread_set_latest(thread, 0, 0);
   thread->record->n_running--;
   thread->record = NULL;
}

void ht_thread_end(HtThread* thread)
{
   thread->record->end_us = ht_timeline.now_us;
   vacate(thread);
}

void ht_thread_cancel(HtThread* thread)
{
   HtThreadRecord* record = thread->record;
   vacate(thread);
   n_started--;
   if (--record->n_threads == 0) {
      ht_assert(record->id == ht_records.n - 1);
      ht_records.n--;
      ht_free(record);
   }
}

uint64_t ht_threads_sharing(void)
{
   return n_started > record_limit ? n_started - record_limit : 0;
}

static HtThread** chain_of(uintptr_t address)
{
   return &by_latest[(uint32_t)(address >> 4) * 0x9E3779B1u >> (32 - LATEST_BITS)];
}

void ht_thread_set_latest(HtThread* thread, uintptr_t address, HtSiteId site)
{
   if (thread->latest_address) {
      HtThread** link = chain_of(thread->latest_address);
      while (*link != thread)
         link = &(*link)->next_latest;
      *link = thread->next_latest;
   }
   thread->latest_address = address;
   thread->latest_site = site;
   if (address) {
      thread->next_latest = *chain_of(address);
      *chain_of(address) = thread;
   }
}

HtThread* ht_thread_with_latest(uintptr_t address, HtSiteId site)
{
   HtThread* thread = *chain_of(address);
   while (thread && (thread->latest_address != address || thread->latest_site != site))
      thread = thread->next_latest;
   return thread;
}
