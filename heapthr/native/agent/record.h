/* What every wrapper of an allocator does around the real call. This is the hot path.
 *
 * An allocator's entries may call each other, and so come back to a wrapper. Such a call is passed
 * on unrecorded. Its return address is in the allocator, unlike that of a call from a signal
 * handler or a new-handler.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_AGENT_RECORD_H
#define HT_AGENT_RECORD_H

#include "native/agent/sampler.h"
#include "native/agent/samples.h"
#include "native/agent/send.h"
#include "native/agent/stacks.h"
#include "native/agent/stale.h"
#include "native/agent/usable_size.h"
#include "native/agent/wrappers.h"

/* The number of the stack above a wrapper's frame. */
uint32_t ht_stack_at(void* frame);

/* `kind` is HT_EVENT_ALLOCATE or HT_EVENT_RESIZED. */
void ht_record_block(HtEventKind kind, void* block, size_t szB, void* frame);
/* Ends a resize of `old` that gave no block to record. */
void ht_record_no_resize(void* old, bool is_freed, void* frame);

/* As ht_record_block, for a block whose first `unset_szB` bytes may hold old pointers. */
HT_INLINE void ht_record_new_block(void* block, size_t szB, size_t unset_szB, void* frame)
{
   if (HT_LIKELY(!ht_settings.clears_blocks)) {
      ht_record_block(HT_EVENT_ALLOCATE, block, szB, frame);
      return;
   }
   ht_stale_clear(block, unset_szB);
   ht_record_block(HT_EVENT_ALLOCATE, block, szB, frame);
   ht_stale_scrub();
}

/* Where to record a call from `caller`, or NULL. */
HT_INLINE HtShared* ht_recorder_of(const void* caller)
{
   if (HT_UNLIKELY(ht_self.in_allocator) && ht_is_allocator_code(caller))
      return NULL;
   return ht_session();
}

/* Makes a real call, and gives its result. */
#define HT_IN_ALLOCATOR(call)                 \
   ({                                         \
      const bool was = ht_self.in_allocator;  \
      ht_self.in_allocator = true;            \
      const __typeof__(call) result = (call); \
      ht_self.in_allocator = was;             \
      result;                                 \
   })

/* Each of these is the body of a wrapper. `szB` is evaluated only after a call that succeeded. */

#define HT_ALLOCATE(call, szB) HT_ALLOCATE_PARTLY_SET(call, szB, 0)
/* For a call that leaves the block's bytes unset, as malloc does. */
#define HT_ALLOCATE_UNSET(call, szB) HT_ALLOCATE_PARTLY_SET(call, szB, szB)

#define HT_ALLOCATE_PARTLY_SET(call, szB, unset_szB)            \
   if (!ht_recorder_of(HT_CALLER))                              \
      return call;                                              \
   void* new_block = HT_IN_ALLOCATOR(call);                     \
   if (HT_LIKELY(new_block) && !ht_sampler_skips(szB))          \
      ht_record_new_block(new_block, szB, unset_szB, HT_FRAME); \
   return new_block

/* For a call that returns 0, and stores the block in `*place`. */
#define HT_ALLOCATE_INTO(place, call, szB)               \
   if (!ht_recorder_of(HT_CALLER))                       \
      return call;                                       \
   const int error = HT_IN_ALLOCATOR(call);              \
   if (error == 0 && *(place) && !ht_sampler_skips(szB)) \
      ht_record_new_block(*(place), szB, szB, HT_FRAME); \
   return error

/* Whether --sample lets a block go by that is about to be allocated. If so, it has been counted. */
HT_INLINE bool ht_is_allocation_passed_over(size_t szB)
{
   return HT_LIKELY(!ht_self.in_allocator) &&
          HT_LIKELY(HT_LOAD(ht_gate.session) == ht_self.session) &&
          HT_LIKELY(ht_sampler_skips(szB));
}

/* Whether --sample lets a free go by with no event. Never one of the loader's, which may mean that
 * an object has come or gone: see stacks.h. */
HT_INLINE bool ht_is_free_passed_over(const void* block, const void* caller)
{
   return ht_samples_lack(block) && !ht_stacks_is_loader(caller);
}

/* The size that the event of a free carries: only --kernel=yes needs one, and not a huge one. */
#define HT_SIZE_FOR_DELAYS(szB) (HT_UNLIKELY(ht_settings.kernel) ? ht_size_in_cell(szB) : 0)

HT_INLINE uint32_t ht_size_in_cell(size_t szB)
{
   return (uint32_t)HT_MIN(szB, (size_t)HT_LARGEST_CELL_SIZE);
}

#define HT_FREE(block, call)                       \
   if (ht_is_free_passed_over(block, HT_CALLER)) { \
      call;                                        \
      return;                                      \
   }                                               \
   HT_FREE_IN_FULL(block, 0, HT_CALLER, call)

#define HT_FREE_IN_FULL(block, szB, caller, call)                             \
   HtShared* shared = ht_recorder_of(caller);                                 \
   if (shared && block)                                                       \
      ht_record_release(shared, HT_EVENT_FREE, block, szB, HT_FRAME, caller); \
   (void)HT_IN_ALLOCATOR((call, 0))

/* `null_frees` says whether a result of NULL means that the block was freed, or that it stays. */
#define HT_RESIZE(block, call, szB, null_frees) \
   HT_RESIZE_FROM(ht_usable_szB(block), block, call, szB, null_frees)

#define HT_RESIZE_FROM(room_szB, block, call, szB, null_frees)                                     \
   HtShared* shared = ht_recorder_of(HT_CALLER);                                                   \
   if (!shared)                                                                                    \
      return call;                                                                                 \
   const bool was_sent = block && ht_record_release(shared, HT_EVENT_RESIZING, block,              \
                                                    HT_SIZE_FOR_DELAYS(room_szB), HT_FRAME, NULL); \
   const bool clears = ht_settings.clears_blocks;                                                  \
   const size_t old_room_szB = HT_UNLIKELY(clears) ? room_szB : 0;                                 \
   void* new_block = HT_IN_ALLOCATOR(call);                                                        \
   if (HT_UNLIKELY(clears) && new_block)                                                           \
      ht_stale_clear_resized(new_block, szB, old_room_szB);                                        \
   if (new_block && !ht_sampler_skips(szB))                                                        \
      ht_record_block(was_sent ? HT_EVENT_RESIZED : HT_EVENT_ALLOCATE, new_block, szB, HT_FRAME);  \
   else if (was_sent)                                                                              \
      ht_record_no_resize(block, new_block || (null_frees), HT_FRAME);                             \
   if (HT_UNLIKELY(clears))                                                                        \
      ht_stale_scrub();                                                                            \
   return new_block

/* `kind` is HT_EVENT_FREE or HT_EVENT_RESIZING. `szB` is for delays.h, or 0. False for a block that
 * --sample has passed over. */
HT_INLINE bool ht_record_release(HtShared* shared, HtEventKind kind, void* block, uint32_t szB,
                                 void* frame, void* caller)
{
   uint32_t stack = 0;
   if (kind == HT_EVENT_FREE) {
      ht_stacks_notice_free(block, caller);
      if (HT_UNLIKELY(ht_settings.stacks_of_frees))
         stack = ht_stack_at(frame);
   }
   if (ht_settings.sample_szB && (ht_samples_lack(block) || !ht_samples_remove(block)))
      return false;
   ht_send_cell(shared, ht_cell(kind, ht_self.slot, (uintptr_t)block, stack, szB));
   return true;
}

#endif
