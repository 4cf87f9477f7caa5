/* A waiting thread has had no event, so nothing but its slot refers to it, and it can be moved.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/older_threads.h"
#include "engine/host/process.h"
#include "engine/model/threads.h"
#include "engine/track/track.h"
#include "native/collector/proc.h"
#include <stdlib.h>
#include <string.h>

typedef struct {
   uint32_t own_lwp, lwp;
   HtSlot slot; /* HT_NO_SLOT once it has the agent's */
} OlderThread;

static HT_VECTOR(OlderThread) older;
static bool has_own_numbers;

static uint32_t own_lwp_of(int lwp)
{
   const char* numbers = ht_lwp_status(lwp, "NSpid:");
   const char* last = strrchr(numbers, '\t');
   has_own_numbers |= last != NULL;
   return last ? (uint32_t)atoi(last) : (uint32_t)lwp;
}

void ht_older_threads_list(int pid)
{
   HtLwps lwps = ht_lwps_of(pid);
   for (HtSlot slot = 1; slot <= HT_MIN(lwps.n, HT_THREAD_SLOTS / 2); slot++) {
      const int lwp = lwps.at[slot - 1];
      *ht_push(older) = (OlderThread){own_lwp_of(lwp), (uint32_t)lwp, slot};
      ht_track_thread_start(slot, &(HtThreadStart){0});
      ht_track_thread_lwp(slot, (uint32_t)lwp);
      ht_track_thread_read_name(slot);
   }
   ht_free(lwps.at);
}

static void move(OlderThread* thread, HtSlot slot)
{
   ht_threads[slot] = ht_threads[thread->slot];
   ht_threads[thread->slot] = (HtThread){0};
   thread->slot = slot;
   ht_slot_end = HT_MAX(ht_slot_end, slot + 1);
   ht_track_thread_named(slot, NULL);
}

void ht_older_threads_make_way(const HtThreadBirth* birth)
{
   OlderThread* born = NULL;
   for (OlderThread* each = older.at; each < older.at + older.n; each++) {
      if (each->slot && each->own_lwp == birth->lwp && !birth->creator)
         born = each;
      else if (each->slot == birth->slot && ht_slot_end < HT_THREAD_SLOTS)
         move(each, ht_slot_end);
   }
   if (!born)
      return;
   if (!ht_threads[birth->slot].record)
      move(born, birth->slot);
   born->slot = HT_NO_SLOT;
}

/* A thread that tells its number is new, and so near the end of the kernel's list. */
uint32_t ht_lwp_from_program(uint32_t lwp)
{
   enum { MOST_TRIES = 64 };
   if (!has_own_numbers)
      return lwp;
   for (size_t i = 0; i < older.n; i++)
      if (older.at[i].own_lwp == lwp)
         return older.at[i].lwp;
   HtLwps lwps = ht_lwps_of(ht_process_pid());
   uint32_t found = 0;
   for (size_t i = 1; !found && i <= HT_MIN(lwps.n, MOST_TRIES); i++)
      if (own_lwp_of(lwps.at[lwps.n - i]) == lwp)
         found = (uint32_t)lwps.at[lwps.n - i];
   ht_free(lwps.at);
   return found;
}
