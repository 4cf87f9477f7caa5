/* A forked child's ancestry, and the figures of its own blocks.
 *
 * A child's ordinary figures include all that it inherited. So that a report of several processes
 * can count each block once, no site mixes the two kinds: a fork leaves every site to the inherited
 * blocks, and the child's *own* blocks get new ones. Their peaks and their timeline are kept here.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_MODEL_FORKS_H
#define HT_MODEL_FORKS_H

#include "engine/model/sites.h"
#include "engine/model/threads.h"

typedef struct {
   uint32_t parent_pid;
   uint64_t time_us;
   HtRecordId survivor; /* the thread that forked */
} HtFork;

/* The forks that led to this process, its own last. Public so that the hot path can test `n`. */
extern struct HtForks {
   HtFork* at;
   size_t n, room;
} ht_forks;

/* Call it in the child, before any of its events. */
void ht_forks_add(uint32_t parent_pid, HtRecordId survivor);

/* How many forks ago a site's blocks were allocated: 0 for an own site. */
uint32_t ht_site_inherited(HtSiteId site);

/*--- For accounting.c, in a forked child, just before a site's live bytes change ---*/

/* `change` is in two's complement. */
void ht_own_change(HtSiteId site, uint64_t change);
/* Returns the site to which a block of `old` moves when it gets the tag. The new site has the same
 * ht_site_inherited as `old`. */
HtSiteId ht_own_retag(HtSiteId old, HtTag tag, uint64_t szB, uint64_t live_bytes);

/*--- The figures of own blocks, in a forked child ---*/

typedef struct {
   uint64_t peak_bytes, thread_peak_bytes;
} HtOwnShares;

HtOwnShares ht_own_shares(HtSiteId site);
uint64_t ht_own_peak_bytes(void);
uint64_t ht_own_peak_time_us(void);

/* Only a bin in which something changed is kept, so a short-lived child of an old parent has finer
 * bins than its ordinary timeline. */
typedef struct {
   uint64_t start_us;
   uint64_t high, low, end; /* of own live bytes */
   uint64_t inherited;      /* the inherited bytes that were still live at its end */
} HtOwnBin;

uint32_t ht_own_bin_count(void);
const HtOwnBin* ht_own_bin(uint32_t number);
uint64_t ht_own_bin_width_us(void);

#endif
