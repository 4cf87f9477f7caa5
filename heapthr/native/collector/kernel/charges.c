/* Whose work a sample is:
 *
 *    a fault                      the block at its address, or else the thread's next one, if near
 *    mmap                         the thread's next block, if that is of its size
 *    munmap                       the block at its address, or the one just freed there
 *    mremap                       the thread's next block
 *    brk, madvise, mprotect       the block at its address, or else the thread's next, or the one
 *                                 just freed: an allocator grows in malloc, and shrinks in free
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/kernel/charges.h"

#include "engine/model/counters.h"
#include "engine/model/forks.h"
#include "engine/model/settings.h"
#include "engine/track/mappings.h"
#include "native/collector/kernel/repeats.h"
#include "native/collector/threads.h"

#define NO_BLOCK HT_NONE

enum {
   MOST_WAITING = 1 << 16,
   MOST_SITES_WITH_CHAINS = 200000,
   MOST_MAPPED_BEYOND_BLOCK_szB = 4 << 20,
};

/* Faults at neighbouring pages, or time with one stack. */
typedef struct {
   uintptr_t low, high; /* the faults' addresses */
   size_t mapped_szB;
   uint64_t faults, repeats, time_ns;
   HtKernelWork work;
   HtKernelStack stack; /* 0 for faults */
   HtSiteId fallback;   /* if the next event makes no block that fits */
} Charge;

/* A thread as the kernel knows it, whose samples start before its first event and outlast it. */
typedef struct {
   uint32_t lwp;
   HtSlot slot;            /* or HT_NO_SLOT */
   HtThreadRecord* record; /* NULL until its birth is known */
   HtBlock owner;          /* the block of its latest look-up */
   uintptr_t fault_address;
   bool is_in_fault;
   uint64_t since_ns; /* when that fault began */
   uint64_t last_ns;
   uint64_t spare_ns; /* what was too little to charge */
   HT_VECTOR(Charge) waiting;
} Task;

static struct Tasks {
   HT_VECTOR(Task) all;
   HtIndex by_lwp;
} tasks;

uint32_t ht_n_waiting_threads;
static uint32_t waiting_lwps[HT_SPARE_SLOT + 1]; /* by slot */
static uint32_t n_sites_with_chains;

/*--- Threads ---*/

static Task* task_of(uint32_t lwp)
{
   const uint32_t hash = ht_hash(lwp, 0);
   for (HtProbe probe = ht_index_probe(&tasks.by_lwp, hash); ht_index_next(&probe);)
      if (tasks.all.at[probe.number].lwp == lwp)
         return &tasks.all.at[probe.number];
   ht_index_add(&tasks.by_lwp, hash, (uint32_t)tasks.all.n);
   Task* task = ht_push(tasks.all);
   *task = (Task){.lwp = lwp};
   return task;
}

static bool runs_in(const Task* task, HtSlot slot)
{
   return ht_threads[slot].record && ht_threads[slot].lwp == task->lwp;
}

static void stop_waiting(const Task* task)
{
   if (waiting_lwps[task->slot] == task->lwp) {
      waiting_lwps[task->slot] = 0;
      ht_n_waiting_threads--;
   }
}

/* A thread that has ended keeps its record. */
static void find_thread(Task* task)
{
   if (!runs_in(task, task->slot)) {
      stop_waiting(task);
      task->slot = ht_slot_end ? ht_slot_end - 1 : HT_NO_SLOT;
      while (task->slot != HT_NO_SLOT && !runs_in(task, task->slot))
         task->slot--;
   }
   if (task->slot != HT_NO_SLOT)
      task->record = ht_threads[task->slot].record;
}

/*--- Sites ---*/

/* Otherwise an allocator may be working for a block that has no event. */
static bool sees_every_block(void)
{
   return !ht_clo.sample_szB && !ht_process()->attached;
}

/* A small block that was sampled stands for others, whose faults it doesn't have. */
static HtSiteId site_of(const HtBlock* block)
{
   return block->szB < ht_clo.sample_szB ? NO_BLOCK : block->site;
}

static HtSiteId site_at(Task* task, uintptr_t address)
{
   HtBlock* block = &task->owner;
   const bool is_same = address - block->address < block->szB &&
                        ht_heap_find(block->address, block) &&
                        address - block->address < block->szB;
   if (is_same)
      return site_of(block);
   HtBlock pages;
   if (ht_heap_find_around(address, block))
      return site_of(block);
   block->szB = 0;
   return ht_mappings_find(address, &pages) ? pages.site : NO_BLOCK;
}

/* The site that is like `like`, but for the thread and the kernel's stack. */
static HtSiteId variant(HtSiteId like, HtRecordId record, HtKernelStack stack)
{
   const HtSite site = *ht_site(like == NO_BLOCK ? HT_UNCOUNTED : like); /* that has no stack */
   HtTagParts parts = ht_tag_parts(site.tag);
   parts.kernel_stack = stack;
   parts.lacks_block = like == NO_BLOCK;
   return ht_site_for(record, site.stack, ht_tag_of(parts), (uint64_t)16 << site.size_bucket);
}

/* A forked child's faults are its own, also in a block that it inherited. */
static void count_faults(const Charge* charge, HtSiteId site, HtRecordId record)
{
   if (site == NO_BLOCK) {
      ht_gauge_add(HT_OTHER_FAULTS, variant(site, record, 0), (int64_t)charge->faults);
      return;
   }
   if (ht_site_inherited(site))
      site = variant(site, record, 0);
   ht_gauge_add(HT_FAULTS, site, (int64_t)charge->faults);
   ht_gauge_add(HT_REPEATED_FAULTS, site, (int64_t)charge->repeats);
}

static void count_time(Task* task, const Charge* charge, HtSiteId like, HtRecordId record)
{
   const uint32_t n_before = ht_site_count();
   const HtSiteId site =
      variant(like, record,
              n_sites_with_chains < MOST_SITES_WITH_CHAINS ? charge->stack
                                                           : ht_stack_of_work(charge->work));
   n_sites_with_chains += ht_site_count() - n_before;
   task->spare_ns += charge->time_ns;
   ht_gauge_add(HT_KERNEL_TIME_US, site, (int64_t)(task->spare_ns / 1000));
   task->spare_ns %= 1000;
}

/* A thread that never has an event counts as the first. */
static void count(Task* task, const Charge* charge, HtSiteId site)
{
   const bool collects =
      task->slot == HT_NO_SLOT ? ht_clo.collect_atstart : ht_threads[task->slot].collecting;
   if (ht_record_count() == 0 || (site == NO_BLOCK ? !collects : !ht_is_counted(site)))
      return;
   const HtRecordId record = task->record ? task->record->id : 0;
   if (charge->stack)
      count_time(task, charge, site, record);
   else
      count_faults(charge, site, record);
}

/*--- Waiting ---*/

/* An allocator writes its own records just before and after a block. */
static bool fits(const Charge* charge, const HtBlock* block)
{
   if (charge->work == HT_IN_FAULT)
      return charge->high + ht_page_szB() >= block->address &&
             charge->low <= block->address + block->szB + ht_page_szB();
   if (charge->work == HT_IN_MMAP)
      return charge->mapped_szB + ht_page_szB() >= block->szB &&
             (sees_every_block() || charge->mapped_szB < block->szB + MOST_MAPPED_BEYOND_BLOCK_szB);
   return charge->work == HT_IN_MREMAP || sees_every_block();
}

static void settle(Task* task, const HtBlock* made)
{
   stop_waiting(task);
   for (const Charge* each = task->waiting.at; each < task->waiting.at + task->waiting.n; each++)
      count(task, each, made && fits(each, made) ? site_of(made) : each->fallback);
   task->waiting.n = 0;
}

/* Faults and their time come in turns, so either of the last two may take it in. */
static bool joins_earlier(Task* task, const Charge* charge)
{
   for (size_t back = 1; back <= HT_MIN(task->waiting.n, 2); back++) {
      Charge* earlier = &task->waiting.at[task->waiting.n - back];
      if (charge->work == HT_IN_FAULT && earlier->stack == charge->stack &&
          charge->low + ht_page_szB() >= ht_page_down(earlier->low) &&
          ht_page_down(charge->low) <= earlier->high + ht_page_szB()) {
         earlier->low = HT_MIN(earlier->low, charge->low);
         earlier->high = HT_MAX(earlier->high, charge->high);
         earlier->faults += charge->faults;
         earlier->repeats += charge->repeats;
         earlier->time_ns += charge->time_ns;
         return true;
      }
   }
   return false;
}

static void wait_for_event(Task* task, const Charge* charge)
{
   if (task->waiting.n == MOST_WAITING)
      settle(task, NULL);
   if (!joins_earlier(task, charge))
      *ht_push(task->waiting) = *charge;
   if (task->slot != HT_NO_SLOT) {
      ht_n_waiting_threads += !waiting_lwps[task->slot];
      waiting_lwps[task->slot] = task->lwp;
   }
}

bool ht_thread_has_waiting_samples(HtSlot slot)
{
   return waiting_lwps[slot] != 0;
}

void ht_charge_waiting(HtSlot slot, const HtBlock* made)
{
   if (waiting_lwps[slot])
      settle(task_of(waiting_lwps[slot]), made);
}

/* The tasks that remain are indexed anew, so those of ended threads don't pile up. */
void ht_charge_older(uint64_t time_ns)
{
   struct Tasks old = tasks;
   tasks = (struct Tasks){0};
   for (Task* task = old.all.at; task < old.all.at + old.all.n; task++) {
      if (task->last_ns >= time_ns) {
         *task_of(task->lwp) = *task;
         continue;
      }
      find_thread(task);
      settle(task, NULL);
      ht_free(task->waiting.at);
   }
   ht_free(old.all.at);
   ht_free(old.by_lwp.slots);
}

void ht_charges_forget(void)
{
   for (Task* task = tasks.all.at; task < tasks.all.at + tasks.all.n; task++)
      task->waiting.n = 0;
   ht_charge_older(UINT64_MAX);
}

/*--- Samples ---*/

static void charge_at(Task* task, uintptr_t address, Charge charge)
{
   const HtSiteId site = site_at(task, address);
   charge.low = charge.high = address;
   charge.work = HT_IN_FAULT;
   charge.fallback = NO_BLOCK;
   if (site == NO_BLOCK)
      wait_for_event(task, &charge);
   else
      count(task, &charge, site);
}

static void charge_call(Task* task, const HtPerfSample* tick)
{
   const HtThread* thread = &ht_threads[task->slot];
   const bool has_freed = task->slot != HT_NO_SLOT && thread->freed_address;
   const HtSiteId freed =
      has_freed && (uint64_t)16 << ht_site(thread->freed_site)->size_bucket >= ht_clo.sample_szB
         ? thread->freed_site
         : NO_BLOCK;
   const Charge charge = {.mapped_szB = tick->szB,
                          .time_ns = HT_TICK_NS,
                          .work = tick->work,
                          .stack = tick->stack,
                          .fallback = sees_every_block() &&
                                            (tick->work == HT_IN_BRK || tick->work == HT_IN_MADVISE)
                                         ? freed
                                         : NO_BLOCK};
   /* A range of whole pages starts a little before its block, so we look at the middle. */
   const bool has_range =
      tick->work != HT_IN_MMAP && tick->work != HT_IN_BRK && tick->work != HT_IN_MREMAP;
   const HtSiteId site = has_range ? site_at(task, tick->address + tick->szB / 2) : NO_BLOCK;
   if (site != NO_BLOCK)
      count(task, &charge, site);
   else if (has_range && has_freed && thread->freed_address - tick->address < tick->szB)
      count(task, &charge, freed);
   else if (tick->work == HT_IN_MUNMAP || (tick->work == HT_IN_MMAP && tick->szB == 0))
      count(task, &charge, NO_BLOCK);
   else
      wait_for_event(task, &charge);
}

/* A fault's time is that up to its end, or up to where the thread loses its processor. A fault that
 * fails or reads a disk has no sample at its end, so only a short time is believed of a switch. */
static void time_fault(Task* task, const HtPerfSample* sample)
{
   const uint64_t longest_ns = sample->kind == HT_PERF_FAULT_END ? 10000000 : HT_TICK_NS;
   const uint64_t time_ns = sample->time_ns - task->since_ns;
   if (task->is_in_fault && time_ns < longest_ns)
      charge_at(task, task->fault_address,
                (Charge){.time_ns = time_ns, .stack = ht_stack_of_work(HT_IN_FAULT)});
   task->is_in_fault = false;
}

void ht_charge(const HtPerfSample* sample)
{
   Task* task = task_of(sample->lwp);
   task->last_ns = sample->time_ns;
   find_thread(task);
   if (sample->kind == HT_PERF_FAULT) {
      task->fault_address = sample->address;
      task->since_ns = sample->time_ns;
      task->is_in_fault = true;
      charge_at(task, sample->address,
                (Charge){.faults = 1, .repeats = ht_fault_is_repeat(sample->address)});
   } else if (sample->kind != HT_PERF_TICK) {
      time_fault(task, sample);
   } else if (sample->work == HT_IN_FAULT) {
      charge_at(task, sample->address ?: task->fault_address,
                (Charge){.time_ns = HT_TICK_NS, .stack = sample->stack});
   } else {
      charge_call(task, sample);
   }
}
