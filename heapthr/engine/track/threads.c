/* A thread's name has three sources. The program's own request outranks the kernel's name, and a
 * thread that has neither takes the program's.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "engine/track/threads.h"

#include "engine/base/format.h"
#include "engine/frames/libraries.h"
#include "engine/host/process.h"
#include "engine/model/settings.h"
#include "engine/model/threads.h"
#include "engine/track/collect.h"
#include "engine/track/pushed.h"
#include "engine/track/track.h"

/* The kernel gives a new thread its creator's name. While a thread has that name and nobody set it,
 * the thread is unnamed. */
typedef struct {
   char inherited[HT_KERNEL_NAME_szB];
   bool was_set;
   bool is_fresh; /* read since the thread began, and since it was last named */
} KernelName;

static KernelName* kernel_names; /* by slot */
static HtText program_name;

void ht_track_threads_init(void)
{
   ht_threads_init(ht_process()->slot_limit, ht_clo.max_thread_rows);
   kernel_names = ht_alloc_sparse(ht_process()->slot_limit * sizeof *kernel_names);
   program_name = ht_text_of(ht_last_component(ht_process()->command.at[0]));
   ht_collect_init();
}

static bool takes_kernel_name(const HtThreadRecord* record)
{
   return !record->named_by_request && (!record->shared || record->name == program_name);
}

static void use_kernel_name(HtSlot slot, const char* name)
{
   kernel_names[slot].was_set |= !ht_streq(name, kernel_names[slot].inherited);
   if (kernel_names[slot].was_set)
      ht_threads[slot].record->name = name[0] ? ht_text_of(name) : program_name;
}

void ht_track_thread_named(HtSlot slot, const char* name)
{
   kernel_names[slot].was_set = true;
   kernel_names[slot].is_fresh = false;
   if (name && takes_kernel_name(ht_threads[slot].record))
      use_kernel_name(slot, name);
}

void ht_track_thread_read_name(HtSlot slot)
{
   const HtThread* thread = &ht_threads[slot];
   char name[HT_KERNEL_NAME_szB];
   kernel_names[slot].is_fresh = true;
   if (thread->lwp && takes_kernel_name(thread->record) &&
       ht_process_thread_name(thread->lwp, name))
      use_kernel_name(slot, name);
}

void ht_track_threads_read_names(void)
{
   for (HtSlot slot = 1; slot < ht_slot_end; slot++)
      if (ht_threads[slot].record)
         ht_track_thread_read_name(slot);
}

void ht_track_threads_read_some_names(void)
{
   enum { IN_TURN = 16 };
   static HtSlot turn;
   for (HtSlot i = 0; i < HT_MIN(IN_TURN, ht_slot_end); i++)
      kernel_names[turn++ % ht_slot_end].is_fresh = false;
   for (HtSlot slot = 1; slot < ht_slot_end; slot++)
      if (ht_threads[slot].record && !kernel_names[slot].is_fresh)
         ht_track_thread_read_name(slot);
}

static HtText name_of_function(uintptr_t code)
{
   const char* name = ht_symbols_function_at(ht_symbols_epoch(), code);
   if (name)
      return ht_text_of(name);
   const HtLocation location = ht_symbols_locate(ht_symbols_epoch(), code);
   if (!location.object.path)
      return 0;
   char place[200];
   ht_format_into(place, sizeof place, "%s+%#zx", ht_last_component(location.object.path),
                  location.offset);
   return ht_text_of(place);
}

void ht_track_thread_start(HtSlot slot, const HtThreadStart* start)
{
   ht_assert(slot != HT_NO_SLOT && slot < ht_process()->slot_limit);
   ht_thread_start(&ht_threads[slot], start->creator ? &ht_threads[start->creator] : NULL,
                   start->creation_stack);
   HtThreadRecord* record = ht_threads[slot].record;
   if (record->number == 1) {
      record->start_us = 0;
      record->start_function = ht_text_of("main");
   }
   if (record->n_threads == 1) {
      record->name = program_name;
      if (start->start_function)
         record->start_function = name_of_function(start->start_function);
   }
   kernel_names[slot].was_set = kernel_names[slot].is_fresh = false;
   ht_format_into(kernel_names[slot].inherited, HT_KERNEL_NAME_szB, "%s",
                  start->inherited_name ?: "");
   ht_pushed_clear(slot);
   ht_collect_thread_started(slot, start->creator);
}

void ht_track_thread_lwp(HtSlot slot, uint32_t lwp)
{
   ht_threads[slot].lwp = lwp;
   if (!ht_threads[slot].record->shared)
      ht_threads[slot].record->lwp = lwp;
}

void ht_track_thread_end(HtSlot slot)
{
   ht_thread_end(&ht_threads[slot]);
}

void ht_track_thread_cancel(HtSlot slot)
{
   ht_thread_cancel(&ht_threads[slot]);
}
