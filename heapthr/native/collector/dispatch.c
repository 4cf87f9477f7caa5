/* An event that makes no sense is dropped.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/dispatch.h"

#include "engine/track/backlog.h"
#include "engine/track/mappings.h"
#include "engine/track/track.h"
#include "native/collector/allocations.h"
#include "native/collector/calls.h"
#include "native/collector/children.h"
#include "native/collector/kernel/kernel.h"
#include "native/collector/requests.h"
#include "native/collector/search/no_roots.h"
#include "native/collector/search/thread_areas.h"
#include "native/collector/symbols.h"
#include "native/collector/threads.h"

uint32_t ht_event_stack;

/* The payload of the event that is being handled, with a zero after it. */
static union {
   char text[HT_MOST_PAYLOAD_szB + 1];
   HtThreadBirth birth;
   HtMapping mapping;
   HtCaller caller;
} payload;

HtStack ht_stack_of_event(HtSlot slot, bool in_script)
{
   return ht_symbols_stack(ht_event_stack);
}

static void handle_time(uint64_t monotonic_us, uint32_t more_ns)
{
   ht_kernel_time(monotonic_us * 1000 + more_ns);
   const uint64_t start_us = ht_process()->start_monotonic_us;
   ht_track_time(monotonic_us > start_us ? monotonic_us - start_us : 0);
   ht_track_tick();
}

void ht_dispatch_time(uint64_t monotonic_us)
{
   ht_kernel_fetch();
   handle_time(monotonic_us, 0);
}

static void handle_mapping(HtSlot slot, uint64_t call, const HtMapping* mapping)
{
   if ((mapping->start | mapping->szB | mapping->old_start | mapping->old_szB) > HT_VALUE_MASK ||
       (mapping->start | (call == HT_REMAP ? mapping->old_start : 0)) %
             (call == HT_SET_BREAK ? 1 : ht_page_szB()) !=
          0 ||
       (mapping->szB == 0 && call != HT_SET_BREAK))
      return;
   ht_no_roots_notice_mapping((HtMappingCall)call, mapping);
   if (call == HT_MAP && mapping->is_memory) {
      ht_mappings_map(slot, mapping->start, mapping->szB, mapping->is_accessible,
                      mapping->is_stack);
   } else if (call == HT_MAP || call == HT_UNMAP) {
      ht_mappings_unmap(slot, mapping->start, mapping->szB);
   } else if (call == HT_PROTECT) {
      ht_mappings_protect(slot, mapping->start, mapping->szB, mapping->is_accessible);
   } else if (call == HT_REMAP) {
      ht_mappings_remap(slot, mapping->old_start, mapping->old_szB, mapping->start, mapping->szB);
   } else if (call == HT_SET_BREAK) {
      /* malloc moves the break too, unseen, and those pages are not the program's own. */
      const uintptr_t from = ht_page_up(mapping->old_start), to = ht_page_up(mapping->start);
      if (to > from)
         ht_mappings_map(slot, from, to - from, true, false);
      else if (to < from)
         ht_mappings_unmap(slot, to, from - to);
   }
}

static void handle_other(const HtCell* event)
{
   const HtEventKind kind = ht_cell_kind(*event);
   const uint32_t sender = ht_cell_slot(*event), number = ht_cell_number(*event);
   const uint64_t value = ht_cell_value(*event);
   const size_t szB = ht_payload_of(event, &payload);
   payload.text[szB] = '\0';
   ht_event_stack = 0;
   switch (kind) {
   case HT_EVENT_THREAD_START:
      if (szB == sizeof payload.birth)
         ht_sender_born(&payload.birth, ht_symbols_stack(number));
      break;
   case HT_EVENT_THREAD_NAME:
      payload.text[HT_THREAD_NAME_szB - 1] = '\0';
      ht_sender_named(sender, value, payload.text);
      break;
   case HT_EVENT_THREAD_END:
      payload.text[HT_THREAD_NAME_szB - 1] = '\0';
      ht_sender_ended(sender, payload.text);
      break;
   case HT_EVENT_MAPPING:
      if (szB == sizeof payload.mapping) {
         const HtSlot slot = ht_sender_enter(sender);
         ht_event_stack = number;
         ht_kernel_before_mapping(slot, value, &payload.mapping);
         handle_mapping(slot, value, &payload.mapping);
         ht_kernel_after_mapping(slot, value, &payload.mapping);
         ht_sender_leave(slot);
      }
      break;
   case HT_EVENT_NO_ROOT:
      ht_no_roots_change(ht_no_root_of_cell(*event));
      break;
   case HT_EVENT_CALLER:
      ht_thread_areas_set_caller(sender, szB == sizeof payload.caller ? &payload.caller : NULL);
      break;
   case HT_EVENT_EXEC_FAILED:
      ht_calls_exec_failed(value != 0);
      break;
   case HT_EVENT_REQUEST:
      ht_requests_handle(sender, number, value, payload.text, szB);
      break;
   case HT_EVENT_CALL:
      ht_calls_handle(sender, value, number, payload.text, szB);
      break;
   case HT_EVENT_STACK:
   case HT_EVENT_OBJECT:
   case HT_EVENT_OBJECT_GONE:
   case HT_EVENT_UNWIND_CHECK:
      ht_symbols_event(kind, number, value, payload.text, szB);
      break;
   default:
      break;
   }
}

void ht_dispatch_definitions(const HtCell* cell, const HtCell* end)
{
   for (; cell < end; cell += ht_cell_count(*cell))
      if (ht_cell_kind(*cell) == HT_EVENT_STACK || ht_cell_kind(*cell) == HT_EVENT_OBJECT)
         handle_other(cell);
}

/* What follows the event in hand in its batch. Both are NULL once that has been handled. */
static struct Rest {
   const HtCell *cell, *end;
} rest;

/* False if the handler has gone on to the rest by itself. */
static bool handle_before_rest(const HtCell* event, const HtCell* end)
{
   rest = (struct Rest){event + ht_cell_count(*event), end};
   handle_other(event);
   const bool is_left = rest.cell != NULL;
   rest = (struct Rest){0};
   return is_left;
}

/* Returns the first event that isn't of a block. */
static const HtCell* handle_blocks(const HtCell* cell, const HtCell* end)
{
   const HtCell* other = ht_allocations_handle(cell, end);
   ht_kernel_after_blocks(cell, other);
   return other;
}

static bool follow_fork(const HtCell* event, const HtCell* end)
{
   ht_kernel_before_fork();
   return ht_children_follow_fork(event, end);
}

/* No event of the batch can be later than now, whatever its mark says. */
static void handle_cells(const HtCell* cell, const HtCell* end)
{
   const uint64_t now_us = ht_monotonic_us();
   ht_kernel_fetch();
   for (; (cell = handle_blocks(cell, end)) < end; cell += ht_cell_count(*cell)) {
      if (ht_cell_kind(*cell) == HT_EVENT_FRAME) {
         ht_requests_frame(*cell);
         continue;
      }
      if (ht_kernel_can_skip(*cell))
         continue;
      ht_backlog_settle();
      if (ht_cell_kind(*cell) == HT_EVENT_TIME)
         handle_time(HT_MIN(ht_cell_value(*cell), now_us), ht_cell_number(*cell) % 1000);
      else if (ht_cell_kind(*cell) == HT_EVENT_FORK ? follow_fork(cell, end)
                                                    : !handle_before_rest(cell, end))
         return;
   }
   ht_backlog_settle();
}

void ht_dispatch(const HtBatch* batch)
{
   handle_cells(batch->cells, batch->cells + batch->n);
}

void ht_dispatch_rest(void)
{
   const struct Rest taken = rest;
   rest = (struct Rest){0};
   if (taken.cell)
      handle_cells(taken.cell, taken.end);
}
