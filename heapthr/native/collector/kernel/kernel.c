/* Where the collector's loop meets the kernel's samples, and the notes on what those lack.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/kernel/kernel.h"

#include "engine/base/format.h"
#include "engine/model/counters.h"
#include "engine/model/notes.h"
#include "engine/model/settings.h"
#include "engine/model/threads.h"
#include "engine/track/backlog.h"
#include "engine/track/mappings.h"
#include "engine/track/track.h"
#include "native/collector/dispatch.h"
#include "native/collector/kernel/charges.h"
#include "native/collector/kernel/repeats.h"

#include <errno.h>

enum { LONGEST_WAIT_NS = 1000000000 };

static HtSight sight;
static uint64_t now_ns, swept_ns;

/*--- Notes ---*/

static const char* way_out_of(int error)
{
   switch (error) {
   case EACCES:
   case EPERM:
      return "It is forbidden here: by kernel.perf_event_paranoid above 2, by a seccomp filter "
             "such as a container's, or for another user's process. Set that sysctl to 1, or give "
             "the container CAP_PERFMON";
   case ENOMEM:
      return "Its buffers need locked memory: raise ulimit -l or kernel.perf_event_mlock_kb";
   case EMFILE:
      return "It takes two descriptors for each thread and processor: raise ulimit -Hn";
   default:
      return "This kernel or sandbox may lack it";
   }
}

static void note_sight(int error)
{
   char* text = NULL;
   if (sight == HT_SEES_NOTHING)
      text = ht_format("--kernel=yes recorded nothing, since perf_event_open failed: %s. %s. The "
                       "other figures are complete.",
                       ht_error_text(error), way_out_of(error));
   else if (sight != HT_SEES_KERNEL_STACKS)
      text = ht_format(
         "The kernel's stacks are hidden from this user. So kernel time is only that of handling "
         "page faults, and lacks the way into them, mmap, munmap, brk and madvise. %s",
         sight == HT_SEES_USER_FAULTS
            ? "Faults within system calls, such as read, are missing too. For all of it, set the "
              "sysctl kernel.perf_event_paranoid to 1, or run as root."
            : "For all of it, set the sysctl kernel.kptr_restrict to 0, and "
              "kernel.perf_event_paranoid to 1.");
   ht_note_take("kernel", text);
}

static void note_unseen_blocks(void)
{
   if (ht_clo.sample_szB)
      ht_note_set(
         "kernel-blocks",
         "Faults and kernel time are no estimates. They are charged to mappings, and to "
         "blocks of at least the sample size. Those of smaller blocks are under (no block).");
   else if (ht_process()->attached)
      ht_note_set("kernel-blocks", "The faults and kernel time of memory that is older than the "
                                   "attach are under (no block).");
}

static void note_loss(void)
{
   const unsigned long long n_lost = ht_perf_lost();
   ht_note_take("kernel-lost",
                !n_lost
                   ? NULL
                   : ht_format("The kernel dropped samples, at least %'llu, so faults and kernel "
                               "time are too low. The collector got too little processor time, or "
                               "its buffers were small: ulimit -l bounds them.",
                               n_lost));
}

/*--- Time ---*/

void ht_kernel_start(void)
{
   if (!ht_clo.kernel)
      return;
   int error;
   ht_charges_forget();
   sight = ht_perf_open(ht_process_pid(), &error);
   note_sight(error);
   if (sight) {
      ht_feature_turn_on(HT_KERNEL);
      note_unseen_blocks();
   }
}

void ht_kernel_fetch(void)
{
   if (sight)
      ht_perf_fetch();
}

void ht_kernel_time(uint64_t time_ns)
{
   if (!sight)
      return;
   now_ns = HT_MAX(now_ns, time_ns);
   for (HtPerfSample sample; ht_perf_take(time_ns, &sample);)
      ht_charge(&sample);
}

bool ht_kernel_can_skip(HtCell event)
{
   return ht_cell_kind(event) == HT_EVENT_TIME && ht_cell_size(event) == 1 &&
          !ht_perf_has_sample(ht_cell_value(event) * 1000 + ht_cell_number(event));
}

void ht_kernel_refresh(void)
{
   if (!sight)
      return;
   if (now_ns - swept_ns >= LONGEST_WAIT_NS) {
      ht_charge_older(swept_ns);
      swept_ns = now_ns;
   }
   note_loss();
}

void ht_kernel_flush(void)
{
   if (!sight)
      return;
   ht_perf_fetch();
   for (HtPerfSample sample; ht_perf_take(UINT64_MAX, &sample);)
      ht_charge(&sample);
   ht_charge_older(UINT64_MAX);
   note_loss();
}

/*--- Events ---*/

/* The block may be gone by now, so its site is worked out again. */
static void after_block(HtSlot slot, const HtCell* cell)
{
   const HtEventKind kind = ht_cell_kind(*cell);
   uint64_t szB = ht_cell_size(*cell);
   if (cell->last & HT_HAS_PAYLOAD && szB == sizeof szB)
      ht_payload_of(cell, &szB);
   szB &= HT_VALUE_MASK;
   ht_backlog_settle();
   ht_event_stack = ht_cell_number(*cell);
   if ((kind == HT_EVENT_ALLOCATE || kind == HT_EVENT_RESIZED) && ht_threads[slot].record &&
       ht_cell_value(*cell))
      ht_charge_waiting(slot, &(HtBlock){ht_cell_value(*cell), szB, ht_track_site(slot, szB)});
   else
      ht_charge_waiting(slot, NULL);
}

void ht_kernel_after_blocks(const HtCell* cell, const HtCell* end)
{
   for (; ht_n_waiting_threads > 0 && cell < end; cell += ht_cell_count(*cell))
      if (ht_thread_has_waiting_samples(ht_cell_slot(*cell)))
         after_block(ht_cell_slot(*cell), cell);
}

void ht_kernel_before_mapping(HtSlot slot, uint64_t call, const HtMapping* mapping)
{
   HtBlock pages;
   if (sight && call == HT_UNMAP) {
      const bool counts = ht_mappings_find(mapping->start, &pages);
      ht_threads[slot].freed_address = counts ? mapping->start : 0;
      ht_threads[slot].freed_site = counts ? pages.site : 0;
   }
}

void ht_kernel_after_mapping(HtSlot slot, uint64_t call, const HtMapping* mapping)
{
   HtBlock pages;
   const uintptr_t address = mapping->start - (call == HT_SET_BREAK);
   if (ht_thread_has_waiting_samples(slot))
      ht_charge_waiting(slot, ht_mappings_find(address, &pages) ? &pages : NULL);
}

void ht_kernel_before_fork(void)
{
   ht_repeats_forget();
}
