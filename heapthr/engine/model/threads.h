/* Running threads, and the rows that they are charged to.
 *
 * A row outlives its thread. Past a limit on rows, new threads share one row for each creating
 * stack.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ENGINE_MODEL_THREADS_H
#define HT_ENGINE_MODEL_THREADS_H

#include "engine/model/tags.h"
#include "engine/model/timeline.h"

enum { HT_MOST_OWN_ROWS = 10000000 };

typedef struct {
   HtTrack track;             /* live bytes, now and over time */
   uint64_t peak_bytes;       /* the row's own maximum */
   uint64_t peak_time_us;     /* when it first reached it */
   uint64_t start_us, end_us; /* `end_us` holds once `n_running` is 0 */
   uint32_t index;            /* counts from 0 in order of creation */
   uint32_t number;           /* of its first thread; counts from 1 */
   uint32_t lwp;              /* 0 if shared, or not yet known */
   uint32_t creator;          /* a row's `number`, or 0 */
   uint32_t creation_stack;
   HtTag creation_tag;
   uint32_t n_threads, n_running;
   HtText name, start_function;
   bool shared;
   bool named_by_request; /* its name came from the program's own request, and outranks the kernel's
                           */
} HtRow;

typedef struct HtThread {
   HtRow* row;      /* NULL while no thread has this slot */
   HtTag tag;       /* of the blocks that it allocates now */
   bool collecting; /* whether they are counted */
   uint32_t lwp;
   /* Its last allocation, for as long as that block lives. */
   uint32_t latest_site;
   uintptr_t latest_address;
   struct HtThread* next_latest;
} HtThread;

/* By slot, which is a ThreadId: a slot serves one thread after another. */
extern HtThread* ht_threads;

void ht_threads_init(uint32_t n_slots, uint32_t max_own_rows);

/* Gives the thread in a free slot the next number and a row. It collects if its creator does.
 * `creator` is NULL for the first thread. */
void ht_thread_start(HtThread* thread, const HtThread* creator, uint32_t creation_stack);
void ht_thread_end(HtThread* thread);
/* Undoes the last ht_thread_start, for a thread that never came to run. */
void ht_thread_cancel(HtThread* thread);

/* Rows never move. Open to the hot path, for ht_row. */
extern struct HtRows {
   HtRow** at;
   size_t n, room;
} ht_rows;

static inline HtRow* ht_row(uint32_t index)
{
   return ht_rows.at[index];
}

static inline uint32_t ht_row_count(void)
{
   return (uint32_t)ht_rows.n;
}

/* How many threads were charged to shared rows. */
uint64_t ht_threads_sharing(void);

/* Makes this block the thread's last allocation. Address 0 leaves it with none. */
void ht_thread_set_latest(HtThread* thread, uintptr_t address, uint32_t site);
/* The thread whose last allocation this block is, or NULL. */
HtThread* ht_thread_with_latest(uintptr_t address, uint32_t site);

#endif
