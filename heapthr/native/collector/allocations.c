/* This is the collector's hot path.
 *
 * A block stays in the map while it is being resized, since the call may fail. If its address is
 * allocated anew before the resize has ended, the call has evidently moved it, and it counts as
 * freed from then on.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/allocations.h"

#include "engine/base/format.h"
#include "engine/host/process.h"
#include "engine/model/notes.h"
#include "engine/track/backlog.h"
#include "engine/track/track.h"
#include "native/collector/block_map.h"
#include "native/collector/dispatch.h"
#include "native/collector/ring.h"
#include "native/collector/symbols.h"
#include "native/collector/threads.h"

typedef struct {
   HtSlot slot;
   uintptr_t address; /* 0 once the block counts as freed */
} Resize;

/* Those that have begun and not ended, oldest first. */
static HT_VECTOR(Resize) resizes;

/* A free of what is no live block is ignored: the block may be older than the recording. */
static void release(HtSlot slot, uintptr_t address)
{
   HtBlock block;
   const uint64_t birth = ht_track_birth(address);
   if (ht_block_map_remove(address, &block))
      ht_track_free(slot, &block, birth);
}

static uint64_t n_unseen_frees;

void ht_allocations_refresh_note(void)
{
   if (n_unseen_frees == 0 || !ht_process()->attached)
      return;
   char* text = ht_format(
      "At least %'llu frees went unseen, probably through a pointer to free that the program "
      "stored before the attach. Such a block counts as live until its address is used again, so "
      "live bytes may read high. To see every free, start the program with heapthr --native.",
      (unsigned long long)n_unseen_frees);
   ht_note_take("unseen-frees", text);
}

/* A block is in the way if it is being resized, or if its free went unseen. */
static __attribute__((noinline)) void clear_the_way(HtSlot slot, uintptr_t address)
{
   bool is_resizing = false;
   ht_backlog_settle();
   for (Resize* resize = resizes.at; resize < resizes.at + resizes.n; resize++) {
      if (resize->address == address) {
         is_resizing = true;
         resize->address = 0;
         slot = ht_threads[resize->slot].record ? resize->slot : slot;
      }
   }
   n_unseen_frees += !is_resizing;
   release(slot, address);
}

static void add_block(HtSlot slot, const HtBlock* block)
{
   for (uintptr_t other; !ht_block_map_add(block, &other);)
      clear_the_way(slot, other);
}

static void allocate(HtSlot slot, uintptr_t address, size_t szB)
{
   const HtBlock block = {address, szB, ht_track_site(slot, szB)};
   add_block(slot, &block);
   ht_track_allocation(slot, &block);
}

static inline void begin_resize(HtSlot slot, uintptr_t address)
{
   if (HT_LIKELY(resizes.n < HT_THREAD_SLOTS))
      *ht_push(resizes) = (Resize){slot, address};
}

/* Returns the old block's address, or 0. */
static inline uintptr_t end_resize(HtSlot slot)
{
   for (size_t i = resizes.n; i-- > 0;) {
      if (resizes.at[i].slot == slot) {
         const uintptr_t address = resizes.at[i].address;
         for (resizes.n--; i < resizes.n; i++)
            resizes.at[i] = resizes.at[i + 1];
         return address;
      }
   }
   return 0;
}

static void resize(HtSlot slot, uintptr_t old_address, uintptr_t address, size_t szB)
{
   HtBlock old;
   const uint64_t birth = ht_track_birth(old_address);
   if (!ht_block_map_remove(old_address, &old)) {
      allocate(slot, address, szB);
      return;
   }
   const HtBlock new = {address, szB, ht_track_site_of_resize(slot, &old, szB)};
   add_block(slot, &new);
   ht_track_resize(slot, &old, birth, &new);
}

/* Any event of a block, for any thread and options. */
static __attribute__((noinline)) void handle_in_full(const HtCell* cell)
{
   const uintptr_t address = ht_cell_value(*cell);
   uint64_t szB = ht_cell_size(*cell);
   if (cell->last & HT_HAS_PAYLOAD) {
      if (szB != sizeof szB)
         return;
      ht_payload_of(cell, &szB);
      szB &= HT_VALUE_MASK;
   }
   ht_backlog_settle();
   const HtSlot slot = ht_sender_enter(ht_cell_slot(*cell));
   ht_event_stack = ht_cell_number(*cell);
   switch (ht_cell_kind(*cell)) {
   case HT_EVENT_ALLOCATE:
      if (address)
         allocate(slot, address, szB);
      break;
   case HT_EVENT_FREE:
      release(slot, address);
      break;
   case HT_EVENT_RESIZING:
      begin_resize(slot, address);
      break;
   default: {
      const uintptr_t old_address = end_resize(slot);
      if (address)
         resize(slot, old_address, address, szB);
      else if (szB)
         release(slot, old_address);
   }
   }
   ht_sender_leave(slot);
}

static inline void release_quickly(HtThread* thread, uintptr_t address)
{
   HtBlock block;
   if (HT_LIKELY(ht_block_map_remove(address, &block)))
      ht_backlog_freed(thread, &block);
}

/* False, with nothing done, if the event needs more than the backlog does. */
static inline bool handle_quickly(HtCell cell)
{
   const HtSlot slot = ht_cell_slot(cell);
   const uintptr_t address = ht_cell_value(cell);
   const HtEventKind kind = ht_cell_kind(cell);
   HtThread* thread = &ht_threads[slot];
   if (HT_UNLIKELY(!thread->record || !ht_backlog_takes_allocation(thread) ||
                   (cell.last & HT_HAS_PAYLOAD) || !address))
      return false;
   if (kind == HT_EVENT_FREE) {
      release_quickly(thread, address);
      return true;
   }
   if (kind == HT_EVENT_RESIZING) {
      begin_resize(slot, address);
      return true;
   }
   if (kind == HT_EVENT_RESIZED)
      release_quickly(thread, end_resize(slot));
   ht_event_stack = ht_cell_number(cell);
   const HtStack stack = ht_track_stack(slot);
   for (uintptr_t other; HT_UNLIKELY(!ht_block_map_add(
           &(HtBlock){address, ht_cell_size(cell), ht_backlog_next_site()}, &other));)
      clear_the_way(slot, other);
   ht_backlog_allocated(thread, stack, address, ht_cell_size(cell));
   return true;
}

/* What lies ahead may be no event of a block, which makes a prefetch useless but harmless. */
__attribute__((flatten)) const HtCell* ht_allocations_handle(const HtCell* cell, const HtCell* end)
{
   enum { AHEAD = 8 };
   while (cell < end && ht_cell_kind(*cell) <= HT_EVENT_RESIZED) {
      if (HT_LIKELY(end - cell > 2 * AHEAD)) {
         ht_block_map_prefetch_page(ht_cell_value(cell[2 * AHEAD]));
         ht_block_map_prefetch_entry(ht_cell_value(cell[AHEAD]));
      }
      if (HT_LIKELY(handle_quickly(*cell))) {
         cell++;
      } else {
         handle_in_full(cell);
         cell += ht_cell_count(*cell);
      }
   }
   return cell;
}

bool ht_allocations_in_resize(void)
{
   return resizes.n > 0;
}

void ht_allocations_after_fork(void)
{
   resizes.n = 0;
}
