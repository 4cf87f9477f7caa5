/* Running threads, and their records. A thread record holds a thread's identity and totals, is a
 * row of the file's `threads` table, and outlives its thread. Past --max-thread-rows, new threads
 * share one record for each stack that creates them.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_MODEL_THREADS_H
#define HT_MODEL_THREADS_H

#include "engine/host/blocks.h"
#include "engine/host/memory.h"
#include "engine/host/symbols.h"
#include "engine/model/highs.h"
#include "engine/model/shares.h"
#include "engine/model/tags.h"
#include "engine/model/timeline.h"

enum { HT_MOST_OWN_RECORDS = 10000000 };

typedef struct {
   HtSeries series; /* live bytes, now and over time */
   HtShare at_high; /* its share of the process's maximum in this interval */
   HtMaxima maxima;
   uint64_t peak_bytes;       /* the record's own maximum */
   uint64_t peak_time_us;     /* when it first reached it */
   uint64_t start_us, end_us; /* `end_us` holds once `n_running` is 0 */
   HtRecordId id;             /* counts from 0 in order of creation */
   uint32_t number;           /* of its first thread; counts from 1 */
   uint32_t lwp;              /* the kernel's id for the thread; 0 if shared, or not yet known */
   uint32_t creator;          /* a record's `number`, or 0 */
   HtStack creation_stack;
   HtTag creation_tag; /* the creator's script frames at the time */
   uint32_t n_threads, n_running;
   HtText name, start_function;
   bool shared;
   bool named_by_request; /* by HEAPTHR_THREAD_NAME, which outranks the kernel's name */
} HtThreadRecord;

typedef struct HtThread {
   HtThreadRecord* record; /* NULL while no thread has this slot */
   HtTag tag;              /* of the blocks that it allocates now */
   bool collecting;        /* whether they are counted */
   uint32_t lwp;
   /* Its last allocation, for as long as that block lives: to free it makes it a temporary block.
    */
   HtSiteId latest_site;
   uintptr_t latest_address;
   struct HtThread* next_latest;
   /* What it last freed, for which the kernel may still have work to do. */
   uintptr_t freed_address;
   HtSiteId freed_site;
} HtThread;

/* By HtSlot: a slot serves one thread after another. */
extern HtThread* ht_threads;
/* One more than the highest slot that has had a thread. */
extern HtSlot ht_slot_end;

void ht_threads_init(uint32_t n_slots, uint32_t max_own_records);

/* Gives the thread in a free slot the next number and a record. It collects if its creator does.
 * `creator` is NULL for the first thread. */
void ht_thread_start(HtThread* thread, const HtThread* creator, HtStack creation_stack);
void ht_thread_end(HtThread* thread);
/* Undoes the last ht_thread_start, for a thread that never came to run. */
void ht_thread_cancel(HtThread* thread);

/* Records never move. This is public only so that ht_record can be inlined. */
extern struct HtRecords {
   HtThreadRecord** at;
   size_t n, room;
} ht_records;

static inline HtThreadRecord* ht_record(HtRecordId id)
{
   return ht_records.at[id];
}

static inline uint32_t ht_record_count(void)
{
   return (uint32_t)ht_records.n;
}

/* How many threads were charged to shared records. */
uint64_t ht_threads_sharing(void);

/* Makes this block the thread's last allocation. Address 0 leaves it with none. */
void ht_thread_set_latest(HtThread* thread, uintptr_t address, HtSiteId site);
/* The thread whose last allocation this block is, or NULL. */
HtThread* ht_thread_with_latest(uintptr_t address, HtSiteId site);

#endif
