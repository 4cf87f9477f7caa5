/* Sending a block with its stack.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/record.h"

#include "native/agent/context.h"

/* A block this large costs far more than a look at the clock, and may well make a peak. */
enum { LEAST_TIMED_szB = 256 << 10 };

/* A signal handler that interrupts the unwinder must leave the thread's guesses alone. */
HT_INLINE void set_unwinding(bool is_unwinding)
{
   __atomic_signal_fence(__ATOMIC_SEQ_CST);
   ht_self.unwinding = is_unwinding;
   __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

uint32_t ht_stack_at(void* frame)
{
   if (HT_UNLIKELY(ht_self.muted))
      return 0;
   if (HT_UNLIKELY(ht_self.unwinding))
      return ht_stack_number(NULL, frame, false);
   set_unwinding(true);
   const bool in_script = HT_UNLIKELY(ht_self.context) && ht_context_send();
   const uint32_t stack = ht_stack_number(ht_self.stacks, frame, in_script);
   set_unwinding(false);
   return stack;
}

static __attribute__((noinline)) void send_large(HtEventKind kind, void* block, uint64_t szB,
                                                 uint32_t stack)
{
   if (!ht_settings.times_of_all)
      ht_send_time();
   ht_send(kind, stack, (uintptr_t)block, &szB, sizeof szB);
}

/* A new sample is the first thing to give up when room is short, since a dropped free would look
 * like a leak. */
static __attribute__((noinline)) bool becomes_sample(void* block, size_t szB)
{
   HtShared* shared = ht_session();
   if (!shared || !ht_sampler_takes(szB) || ht_self.muted)
      return false;
   if (ht_send_has_spare_room(shared) && ht_samples_add(block))
      return true;
   __atomic_fetch_add(&shared->dropped_blocks, 1, __ATOMIC_RELAXED);
   ht_send_check_collector(shared);
   return false;
}

static __attribute__((noinline)) void record_in_full(HtEventKind kind, void* block, size_t szB,
                                                     void* frame)
{
   if (ht_settings.sample_szB && !becomes_sample(block, szB)) {
      if (kind == HT_EVENT_RESIZED)
         ht_record_no_resize(NULL, true, frame);
      return;
   }
   if (HT_UNLIKELY(ht_self.muted) && kind == HT_EVENT_ALLOCATE)
      return;
   const uint32_t stack = ht_stack_at(frame);
   HtShared* shared = ht_session();
   if (HT_UNLIKELY(szB >= LEAST_TIMED_szB))
      send_large(kind, block, szB, stack);
   else if (HT_LIKELY(shared))
      ht_send_cell(shared, ht_cell(kind, ht_self.slot, (uintptr_t)block, stack, (uint32_t)szB));
}

HT_INLINE uint32_t guessed_stack(void* frame)
{
   if (HT_UNLIKELY(!ht_plain_session() || ht_self.muted || ht_self.unwinding || ht_self.context))
      return HT_UNSURE;
   set_unwinding(true);
   const uint32_t stack = ht_stack_guess(ht_self.stacks, frame);
   set_unwinding(false);
   return stack;
}

/* For most blocks this calls nothing. */
__attribute__((flatten)) void ht_record_block(HtEventKind kind, void* block, size_t szB,
                                              void* frame)
{
   const uint32_t stack = HT_LIKELY(szB < LEAST_TIMED_szB) ? guessed_stack(frame) : HT_UNSURE;
   HtShared* shared = ht_plain_session();
   if (HT_LIKELY(stack != HT_UNSURE && shared))
      ht_send_cell(shared, ht_cell(kind, ht_self.slot, (uintptr_t)block, stack, (uint32_t)szB));
   else
      record_in_full(kind, block, szB, frame);
}

void ht_record_no_resize(void* old, bool is_freed, void* frame)
{
   if (ht_settings.sample_szB && !is_freed)
      ht_samples_add(old);
   const uint32_t stack = is_freed && ht_settings.stacks_of_frees ? ht_stack_at(frame) : 0;
   HtShared* shared = ht_session();
   if (shared)
      ht_send_cell(shared, ht_cell(HT_EVENT_RESIZED, ht_self.slot, 0, stack, is_freed));
}
