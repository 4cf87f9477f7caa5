/* As in the kernel, a thread has a list of filters, whose tail it shares with its creator.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "tool/host/filters.h"

#include "engine/host/port.h"

#include "pub_tool_threadstate.h"

typedef struct Link {
   const struct Link* earlier;
   HtFilter filter;
   HtFilterStep steps[];
} Link;

/* By ThreadId; NULL before the first filter. Where no thread runs, the newest list of all serves.
 */
static const Link** lists;

void ht_thread_filters_add(ThreadId tid, const HtFilter* filter, Bool for_all_threads)
{
   if (!lists)
      lists = ht_alloc("ht.filters", VG_N_THREADS * sizeof *lists);
   const SizeT szB = filter->n * sizeof *filter->steps;
   Link* link = ht_alloc("ht.filters", sizeof *link + szB);
   ht_memmove(link->steps, filter->steps, szB);
   link->filter = (HtFilter){filter->n, link->steps};
   link->earlier = lists[tid];
   lists[tid] = lists[VG_INVALID_THREADID] = link;
   for (ThreadId other = 1; for_all_threads && other < VG_N_THREADS; other++)
      lists[other] = link;
}

void ht_thread_filters_inherit(ThreadId creator, ThreadId tid)
{
   if (lists)
      lists[tid] = lists[creator];
}

Bool ht_thread_has_filter(void)
{
   return lists && lists[VG_(get_running_tid)()];
}

Bool ht_thread_filters_allow(long number, const uintptr_t arguments[6])
{
   for (const Link* link = lists ? lists[VG_(get_running_tid)()] : NULL; link; link = link->earlier)
      if (!ht_seccomp_allows(&link->filter, number, arguments))
         return False;
   return True;
}
