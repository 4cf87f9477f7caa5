/* A stack is taken to reach from a guard up to the next guard, or to the end of its mapping. Only
 * each thread's latest mapping is remembered, since a stack gets its guard at once.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/host/guarded_stacks.h"

#include "engine/model/ranges.h"

#include "pub_tool_threadstate.h"

typedef struct {
   Addr start, end;
} Mapping;

static Mapping* latest; /* by ThreadId */
static HtRanges stacks;

static void add(Addr start, Addr end)
{
   if (start >= end)
      return;
   HtRange* stack = ht_alloc("ht.guarded_stacks", sizeof *stack);
   *stack = (HtRange){.start = start, .szB = end - start};
   ht_ranges_add(&stacks, stack);
}

void ht_guarded_stacks_map(ThreadId tid, Addr start, SizeT szB)
{
   if (!latest)
      latest = ht_alloc("ht.guarded_stacks", VG_N_THREADS * sizeof *latest);
   ht_guarded_stacks_unmap(start, szB);
   latest[tid] = (Mapping){start, start + ht_page_up(szB)};
}

void ht_guarded_stacks_unmap(Addr start, SizeT szB)
{
   for (HtRange* stack; (stack = ht_ranges_first_in(&stacks, start, start + szB));) {
      ht_ranges_remove(&stacks, stack);
      add(stack->start, start);
      ht_free(stack);
   }
}

void ht_guarded_stacks_guard(ThreadId tid, Addr start, SizeT szB)
{
   const Addr above = start + ht_page_up(szB);
   const HtRange* cut = ht_ranges_first_in(&stacks, above, above + 1);
   Addr end = above;
   if (cut) {
      end = ht_range_end(cut);
   } else if (latest && latest[tid].start <= start && above < latest[tid].end) {
      const HtRange* next = ht_ranges_first_in(&stacks, above, latest[tid].end);
      end = next ? next->start : latest[tid].end;
   }
   ht_guarded_stacks_unmap(start, end - start);
   add(above, end);
}

Addr ht_guarded_stack_start(Addr address)
{
   const HtRange* stack = ht_ranges_first_in(&stacks, address, address + 1);
   return stack ? stack->start : 0;
}
