/* Numbering threads, sharing rows, and remembering each thread's last allocation.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/threads.h"

HtThread* ht_threads;
struct HtRows ht_rows;

static uint32_t row_limit;
static uint32_t n_started;
static HtIndex shared_by_stack;

/* Threads, chained by the address of their last allocation. Any thread may free that block and
 * its address may be used again, so a free must find the thread without asking the block's row,
 * which may be shared. */
enum { LATEST_BITS = 9 };
static HtThread* by_latest[1 << LATEST_BITS];

void ht_threads_init(uint32_t n_slots, uint32_t max_own_rows)
{
   ht_threads = ht_alloc("ht.threads", n_slots * sizeof *ht_threads);
   row_limit = max_own_rows;
}

static HtRow* new_row(const HtThread* creator, uint32_t creation_stack)
{
   HtRow* row = ht_alloc("ht.row", sizeof *row);
   row->index = ht_row_count();
   row->number = n_started;
   row->creator = creator ? creator->row->number : 0;
   row->creation_stack = creation_stack;
   row->creation_tag = creator ? creator->tag : 0;
   row->start_us = row->peak_time_us = ht_timeline.now_us;
   *ht_push(ht_rows) = row;
   return row;
}

static HtRow* shared_row(const HtThread* creator, uint32_t creation_stack)
{
   const HtTag tag = creator ? creator->tag : 0;
   uint32_t hash = ht_hash(creation_stack, tag);
   for (HtProbe probe = ht_index_probe(&shared_by_stack, hash); ht_index_next(&probe);) {
      /* A cancelled thread leaves behind an entry for a row that is gone. */
      HtRow* row = probe.number < ht_row_count() ? ht_row(probe.number) : NULL;
      if (row && row->creation_stack == creation_stack && row->creation_tag == tag)
         return row;
   }
   HtRow* row = new_row(creator, creation_stack);
   row->shared = true;
   ht_index_add(&shared_by_stack, hash, row->index);
   return row;
}

void ht_thread_start(HtThread* thread, const HtThread* creator, uint32_t creation_stack)
{
   ht_assert(!thread->row);
   n_started++;
   HtRow* row = n_started <= row_limit ? new_row(creator, creation_stack)
                                       : shared_row(creator, creation_stack);
   row->n_threads++;
   row->n_running++;
   *thread = (HtThread){.row = row, .collecting = !creator || creator->collecting};
}

static void vacate(HtThread* thread)
{
   ht_thread_set_latest(thread, 0, 0);
   thread->row->n_running--;
   thread->row = NULL;
}

void ht_thread_end(HtThread* thread)
{
   thread->row->end_us = ht_timeline.now_us;
   vacate(thread);
}

void ht_thread_cancel(HtThread* thread)
{
   HtRow* row = thread->row;
   vacate(thread);
   n_started--;
   if (--row->n_threads == 0) {
      ht_assert(row->index == ht_rows.n - 1);
      ht_rows.n--;
      ht_free(row);
   }
}

uint64_t ht_threads_sharing(void)
{
   return n_started > row_limit ? n_started - row_limit : 0;
}

static HtThread** chain_of(uintptr_t address)
{
   return &by_latest[(uint32_t)(address >> 4) * 0x9E3779B1u >> (32 - LATEST_BITS)];
}

void ht_thread_set_latest(HtThread* thread, uintptr_t address, uint32_t site)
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

HtThread* ht_thread_with_latest(uintptr_t address, uint32_t site)
{
   HtThread* thread = *chain_of(address);
   while (thread && (thread->latest_address != address || thread->latest_site != site))
      thread = thread->next_latest;
   return thread;
}
