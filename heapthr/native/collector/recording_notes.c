/* Most of the figures are those that the agent keeps in the shared memory, outside the ring.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/recording_notes.h"

#include "engine/base/format.h"
#include "engine/model/notes.h"
#include "engine/track/family.h"
#include "native/collector/allocations.h"
#include "native/collector/kernel/kernel.h"
#include "native/collector/process.h"
#include "native/collector/ring.h"
#include "native/collector/unrecorded.h"

enum { LEAST_NOTED_WAIT_US = 100000 };

static unsigned long long ms_since_start(uint64_t monotonic_us)
{
   const uint64_t start_us = ht_process()->start_monotonic_us;
   return (HT_MAX(HT_MIN(monotonic_us, ht_monotonic_us()), start_us) - start_us) / 1000;
}

static char* dropped_note(void)
{
   const unsigned long long blocks = HT_LOAD(ht_shared->dropped_blocks);
   const unsigned long long others = HT_LOAD(ht_shared->dropped_others);
   if (blocks == 0 && others == 0)
      return NULL;
   char* text = ht_format("The collector fell behind, and the program doesn't wait for it under "
                          "--sample. %'llu samples were dropped, so the estimates are too low.",
                          blocks);
   if (others > 0)
      ht_append(&text, " So were %'llu frees or other events, so freed memory may show as live.",
                others);
   ht_append(&text, " The margins leave that out. A larger --sample=SIZE sends less.");
   return text;
}

void ht_recording_notes_refresh(void)
{
   const unsigned long long waited_us = HT_LOAD(ht_shared->waited_us);
   if (__atomic_exchange_n(&ht_shared->has_spawned, 0, __ATOMIC_RELAXED))
      ht_track_child_not_followed();
   ht_process_notice_title();
   ht_kernel_refresh();
   ht_unrecorded_refresh_note();
   ht_allocations_refresh_note();
   const uint32_t lost = HT_LOAD(ht_shared->lost_children);
   ht_note_take("waited",
                waited_us < LEAST_NOTED_WAIT_US
                   ? NULL
                   : ht_format("The program's threads waited for the collector for %'llu ms in "
                               "all, so it ran slower than it would have. No event was lost.",
                               waited_us / 1000));
   ht_note_take("dropped", dropped_note());
   ht_note_take(
      "lost-children",
      !lost ? NULL
            : ht_format("%'u forked children have no profile, since they could not reach the "
                        "collector: they were out of descriptors or memory, or in another "
                        "network namespace. Without --native, they are recorded.",
                        lost));
}

void ht_recording_notes_cut(uint64_t when_us, const char* why)
{
   ht_note_take("cut", ht_format("The recording was cut after %'llu ms, and the program ran on "
                                 "unrecorded: %s.",
                                 ms_since_start(when_us), why));
}
