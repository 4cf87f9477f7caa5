/* The accounting rules, for every source of blocks: malloc, pools and mappings.
 *
 * A block belongs to the site that allocated it until it is freed. Each call takes constant time,
 * also when it sets a new peak. Blocks that aren't counted change no figure.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_MODEL_ACCOUNTING_H
#define HT_MODEL_ACCOUNTING_H

#include "engine/model/sites.h"
#include "engine/model/tally.h"
#include "engine/model/threads.h"

/* `site` belongs to the thread's record, or is one of the two that aren't counted. The address only
 * tells blocks apart. */
void ht_account_allocate(HtThread* thread, HtSiteId site, uintptr_t address, uint64_t szB);
/* `freer` is any running thread, and `site` the block's own. */
void ht_account_free(HtThread* freer, HtSiteId site, uintptr_t address, uint64_t szB);

/* A resize is a free and then an allocation, with nothing between them, so that no peak holds both
 * sizes. */

/* Changes a site's live bytes, but none of its counts: a pool's piece takes bytes over from its
 * chunk with a negative change, and gives them back with a positive one. */
void ht_account_adjust(HtSiteId site, int64_t change);

/* Moves a live block, with its allocation, to the site that differs from its own by `tag` alone,
 * and returns that site. Its share of a peak moves too, unless its site has changed since that
 * peak. */
HtSiteId ht_account_retag(HtSiteId site, HtTag tag, uintptr_t address, uint64_t szB);

/* Allocate, free and retag, for a run of pages or for a block that holds pool pieces. */
typedef struct {
   uint64_t blocks, szB; /* the size is each block's */
   uint64_t
      taken_szB; /* what pool pieces inside it hold; those bytes are live at the pieces' sites */
} HtBlockRun;

void ht_account_allocate_run(HtThread* thread, HtSiteId site, uintptr_t address, HtBlockRun run);
void ht_account_free_run(HtThread* freer, HtSiteId site, uintptr_t address, HtBlockRun run);
HtSiteId ht_account_retag_run(HtSiteId site, HtTag tag, uintptr_t address, HtBlockRun run);

/* The process's maximum, and when it was first reached. Its live bytes are ht_timeline's. */
uint64_t ht_peak_bytes(void);
uint64_t ht_peak_time_us(void);

/* Blocks freed by a thread other than their owner: by the owner's HtRecordId, then the freer's. */
extern HtTally ht_handoffs;
/* Freed blocks by site, then by ht_time_bucket of their lifetime. */
extern HtTally ht_lifetimes;
/* Live blocks by site, then by ht_time_bucket of their age, counted anew for each write. */
extern HtTally ht_ages;

/* 0 below 10 microseconds, 1 below 100, and so on. */
uint32_t ht_time_bucket(uint64_t duration_us);

#endif
