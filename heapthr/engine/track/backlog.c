/* A batch is settled in passes, so that no pass waits for memory that the one before could have
 * asked for: the index of sites, then the sites, then the accounting.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/track/backlog.h"

#include "engine/model/accounting.h"
#include "engine/model/sites.h"

enum { MOST_EVENTS = 64 };

/* Until its site is found, a block has this number plus that of its request. */
#define FIRST_PENDING (UINT32_MAX - MOST_EVENTS)

typedef struct {
   uintptr_t address; /* 0 once the block is freed */
   HtSiteKey key;
   uint32_t site;
} Request;

typedef struct {
   uintptr_t address;
   size_t szB;
   uint32_t site;
   bool is_free;
} Event;

static HtThread* actor; /* of all the events */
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
      const uint32_t site =
         event->site < FIRST_PENDING ? event->site : requests[event->site - FIRST_PENDING].site;
      if (event->is_free)
         ht_account_free(actor, site, event->address, event->szB);
      else
         ht_account_allocate(actor, site, event->address, event->szB);
   }
   n_requests = n_events = 0;
}

void ht_backlog_settle(void)
{
   if (n_events > 0)
      settle();
}

static inline void add(HtThread* thread, Event event)
{
   actor = thread;
   events[n_events++] = event;
   if (HT_UNLIKELY(n_events == MOST_EVENTS))
      settle();
}

uintptr_t ht_backlog_allocate(HtThread* thread, uint32_t stack, size_t szB, bool zeroed)
{
   const uint32_t pending = FIRST_PENDING + n_requests;
   const uintptr_t address = ht_heap_allocate(szB, 0, zeroed, pending);
   if (HT_UNLIKELY(!address))
      return 0;
   Request* request = &requests[n_requests++];
   request->address = address;
   request->key = ht_site_key(thread->row->index, stack, thread->tag, szB);
   ht_site_prefetch_index(&request->key);
   add(thread, (Event){address, szB, pending, .is_free = false});
   return address;
}

bool ht_backlog_free(HtThread* thread, uintptr_t address)
{
   HtBlock block;
   if (HT_UNLIKELY(!ht_heap_free(address, &block)))
      return false;
   if (block.site >= FIRST_PENDING)
      requests[block.site - FIRST_PENDING].address = 0;
   else
      ht_site_prefetch(ht_site(block.site));
   add(thread, (Event){address, block.szB, block.site, .is_free = true});
   return true;
}
