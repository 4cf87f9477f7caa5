/* A batch is settled in passes, so that no pass waits for memory that the one before could have
 * asked for: the index of sites, then the sites, then the accounting.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/track/backlog.h"

#include "engine/model/accounting.h"
#include "engine/model/sites.h"
#include "engine/store/checkpoints.h"
#include "engine/track/track.h"

/* A large block ends its batch, so that the rule for checkpoints is never more than 4 MB behind. */
enum { MOST_EVENTS = 64, LARGE_szB = 64 * 1024 };

/* Until its site is found, a block's site is this number plus its index in `requests`. */
#define FIRST_PENDING (UINT32_MAX - MOST_EVENTS)

typedef struct {
   uintptr_t address; /* 0 once the block is freed */
   HtSiteKey key;
   HtSiteId site;
} Request;

typedef struct {
   HtThread* thread;
   uintptr_t address;
   size_t szB;
   HtSiteId site;
   bool is_free;
} Event;

static Request requests[MOST_EVENTS];
static Event events[MOST_EVENTS];
static uint32_t n_requests, n_events;

static __attribute__((noinline, flatten)) void settle(void)
{
   for (uint32_t i = 0; i < n_requests; i++)
      ht_site_prefetch_by_key(&requests[i].key);
   for (uint32_t i = 0; i < n_requests; i++) {
      requests[i].site = ht_site_by_key(&requests[i].key);
      if (requests[i].address)
         ht_heap_set_site(requests[i].address, requests[i].site);
   }
   for (const Event *event = events, *end = events + n_events; event < end; event++) {
      const HtSiteId site =
         event->site < FIRST_PENDING ? event->site : requests[event->site - FIRST_PENDING].site;
      if (event->is_free)
         ht_account_free(event->thread, site, event->address, event->szB);
      else
         ht_account_allocate(event->thread, site, event->address, event->szB);
   }
   n_requests = n_events = 0;
}

void ht_backlog_settle(void)
{
   if (n_events > 0)
      settle();
}

static __attribute__((noinline)) void end_batch(void)
{
   settle();
   if (ht_checkpoint_is_due_by_growth())
      ht_track_checkpoint();
}

static inline void add(Event event)
{
   events[n_events++] = event;
   if (HT_UNLIKELY(n_events == MOST_EVENTS || (!event.is_free && event.szB >= LARGE_szB)))
      end_batch();
}

HtSiteId ht_backlog_next_site(void)
{
   return FIRST_PENDING + n_requests;
}

void ht_backlog_allocated(HtThread* thread, HtStack stack, uintptr_t address, size_t szB)
{
   const HtSiteId pending = ht_backlog_next_site();
   Request* request = &requests[n_requests++];
   request->address = address;
   request->key = ht_site_key(thread->record->id, stack, thread->tag, szB);
   ht_site_prefetch_index(&request->key);
   add((Event){thread, address, szB, pending, .is_free = false});
}

void ht_backlog_freed(HtThread* thread, const HtBlock* block)
{
   if (block->site >= FIRST_PENDING)
      requests[block->site - FIRST_PENDING].address = 0;
   else
      ht_site_prefetch(ht_site(block->site));
   add((Event){thread, block->address, block->szB, block->site, .is_free = true});
}
