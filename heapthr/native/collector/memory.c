/* engine/host/memory.h, for a program in another process. The parts are in search/.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/host/memory.h"

#include "engine/model/notes.h"
#include "engine/model/settings.h"
#include "engine/track/track.h"
#include "native/collector/process.h"
#include "native/collector/search/no_roots.h"
#include "native/collector/search/reads.h"
#include "native/collector/search/regions.h"
#include "native/collector/search/stop.h"
#include "native/shared.h"

HtMaps ht_regions;

/*--- A search ---*/

const char* ht_memory_hold(void)
{
   if (ht_process()->attached)
      return "after an attach, heapthr doesn't know the older blocks, which may keep newer ones. "
             "Start the program with heapthr --native";
   if (ht_clo.sample_szB)
      return "under --sample, heapthr knows only a few of the blocks. Leave that option out";
   if (ht_handles_proc_is_foreign(ht_process_handles()))
      return "/proc is that of another pid namespace. Mount the program's own, as unshare "
             "--mount-proc does, or leave out --native";
   const char* obstacle = ht_stop_program();
   if (obstacle)
      return obstacle;
   ht_track_time(ht_monotonic_us() - ht_process()->start_monotonic_us);
   ht_regions = ht_maps_read(ht_stop_live_lwp());
   if (ht_regions.n > 0)
      return NULL;
   ht_stop_end();
   return "the program's mappings can't be read in /proc. Mount that, or leave out --native";
}

void ht_memory_open(void)
{
   ht_reads_open(ht_stop_live_lwp());
}

void ht_memory_close(void)
{
   if (ht_stop_was_killed())
      ht_note_set("search-killed", "The program was killed during a leak search, so that search "
                                   "may count any block as lost. Disregard it.");
   ht_stop_end();
   ht_reads_close();
   ht_maps_free(&ht_regions);
}

bool ht_memory_may_miss_swapped(void)
{
   return false;
}

/* Whoever may read the program's memory may also read its page map. */
bool ht_memory_residence(uintptr_t first_page, size_t n_pages, uint8_t* present)
{
   return false;
}

/*--- Regions, which are known only during a search ---*/

static HtRegion part_of(const HtKernelRegion* whole, uintptr_t start, uintptr_t end, bool is_heap)
{
   const bool is_file = whole->name[0] == '/';
   return (HtRegion){.start = start,
                     .end = end,
                     .readable = whole->readable,
                     .writable = whole->writable,
                     .executable = whole->executable,
                     .is_heap = is_heap,
                     .is_file = is_file,
                     .offset = whole->offset + (start - whole->start),
                     .path = is_file ? whole->name : NULL};
}

bool ht_memory_region_at(uintptr_t address, HtRegion* region)
{
   const HtKernelRegion* whole = ht_regions_at(address);
   if (whole)
      *region = part_of(whole, whole->start, whole->end, false);
   return whole != NULL;
}

/* All that is no root counts as the heap's. */
void ht_memory_each_region(void (*visit)(const HtRegion* region))
{
   const HtAddressList no_roots = ht_no_roots_find(ht_stop_live_lwp());
   const HtAddresses *next = no_roots.at, *last = next + no_roots.n;
   for (const HtKernelRegion* each = ht_regions.at; each < ht_regions.at + ht_regions.n; each++) {
      for (uintptr_t start = each->start; start < each->end;) {
         while (next < last && next->end <= start)
            next++;
         const bool is_heap = next < last && next->start <= start;
         const uintptr_t end = next == last ? each->end : is_heap ? next->end : next->start;
         const HtRegion part = part_of(each, start, HT_MIN(end, each->end), is_heap);
         visit(&part);
         start = part.end;
      }
   }
   ht_free(no_roots.at);
}
