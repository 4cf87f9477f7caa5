/* Handles the events for a thread's start, name and end. Any of them may be missing or come twice.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/threads.h"

#include "engine/base/format.h"
#include "engine/model/threads.h"
#include "engine/track/mappings.h"
#include "engine/track/pinning.h"
#include "engine/track/track.h"
#include "native/collector/older_threads.h"
#include "native/collector/search/thread_areas.h"

typedef struct {
   uint32_t serial; /* 0 if its birth wasn't seen */
   uint64_t handle;
   HtThreadRecord* ended; /* the record of the slot's thread, once that has ended */
   char inherited_name[HT_THREAD_NAME_szB];
} Sender;

static Sender senders[HT_SPARE_SLOT + 1];

/* Names for threads that have not yet run, and so have not yet told their handle. */
typedef struct {
   uint64_t handle;
   char name[HT_THREAD_NAME_szB];
} EarlyName;

static HT_VECTOR(EarlyName) early_names;

static bool is_running(uint32_t slot)
{
   return slot != HT_NO_SLOT && slot < HT_THREAD_SLOTS && ht_threads[slot].record;
}

HtSlot ht_sender_enter(uint32_t number)
{
   const HtSlot slot = number && number < HT_THREAD_SLOTS ? number : HT_SPARE_SLOT;
   if (ht_threads[slot].record)
      return slot;
   if (senders[slot].ended)
      ht_threads[slot].record = senders[slot].ended;
   else
      ht_track_thread_start(slot, &(HtThreadStart){0});
   return slot;
}

void ht_sender_leave(HtSlot slot)
{
   if (senders[slot].ended) {
      ht_thread_set_latest(&ht_threads[slot], 0, 0);
      ht_threads[slot].record = NULL;
   }
}

static void take_early_name(HtSlot slot)
{
   for (size_t i = 0; i < early_names.n; i++) {
      if (early_names.at[i].handle == senders[slot].handle) {
         ht_track_thread_named(slot, early_names.at[i].name);
         early_names.at[i] = early_names.at[--early_names.n];
         return;
      }
   }
}

static void start_thread(const HtThreadBirth* birth, HtStack creation_stack)
{
   Sender* sender = &senders[birth->slot];
   const bool was_met_unborn = is_running(birth->slot) && sender->serial == 0;
   if (is_running(birth->slot) && !was_met_unborn)
      ht_track_thread_end(birth->slot);
   *sender = (Sender){.serial = birth->serial};
   ht_memmove(sender->inherited_name, birth->inherited_name, HT_THREAD_NAME_szB - 1);
   if (!was_met_unborn)
      ht_track_thread_start(
         birth->slot,
         &(HtThreadStart){is_running(birth->creator) ? birth->creator : HT_NO_SLOT, creation_stack,
                          birth->start_function, sender->inherited_name});
}

void ht_sender_born(const HtThreadBirth* birth, HtStack creation_stack)
{
   if (birth->slot == HT_NO_SLOT || birth->slot >= HT_THREAD_SLOTS)
      return;
   Sender* sender = &senders[birth->slot];
   ht_older_threads_make_way(birth);
   if (birth->serial > sender->serial)
      start_thread(birth, creation_stack);
   if (birth->serial != sender->serial || !birth->lwp || !is_running(birth->slot))
      return;
   sender->handle = birth->handle;
   ht_thread_areas_start(birth->slot, birth->handle, birth->sp);
   ht_track_thread_lwp(birth->slot, ht_lwp_from_program(birth->lwp));
   take_early_name(birth->slot);
   if (birth->sp && birth->sp <= HT_VALUE_MASK) {
      ht_mappings_thread_stack(birth->slot, birth->sp);
      ht_pinning_note_stack(birth->slot, birth->sp);
   }
}

void ht_sender_named(uint32_t sender, uint64_t handle, const char* name)
{
   uint32_t slot = handle ? HT_NO_SLOT : sender;
   for (HtSlot each = 1; handle && each < ht_slot_end; each++)
      if (is_running(each) && senders[each].handle == handle)
         slot = each;
   if (is_running(slot)) {
      ht_track_thread_named(slot, name);
   } else if (handle && early_names.n < HT_THREAD_SLOTS) {
      size_t i = 0;
      while (i < early_names.n && early_names.at[i].handle != handle)
         i++;
      EarlyName* early = i < early_names.n ? &early_names.at[i] : ht_push(early_names);
      early->handle = handle;
      ht_format_into(early->name, sizeof early->name, "%s", name);
   }
}

void ht_sender_ended(uint32_t slot, const char* name)
{
   if (!is_running(slot))
      return;
   if (!ht_streq(name, senders[slot].inherited_name))
      ht_track_thread_named(slot, name);
   senders[slot].ended = ht_threads[slot].record;
   ht_thread_areas_end(slot);
   ht_track_thread_end(slot);
}
