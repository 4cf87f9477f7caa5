/* Runs a search from start to end, and says how far its figures can be trusted.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/leaks/leaks.h"

#include "engine/base/format.h"
#include "engine/host/memory.h"
#include "engine/leaks/errors.h"
#include "engine/leaks/mark.h"
#include "engine/model/counters.h"
#include "engine/model/notes.h"
#include "engine/model/retention.h"
#include "engine/model/settings.h"
#include "engine/model/snapshots.h"
#include "engine/model/timeline.h"

static bool searched_at_end;
static HtLeakTotals totals;
static uint64_t snapshot_us; /* of the latest search, or 0 if it took none */

const char* ht_leaks_search(const char* snapshot_name)
{
   ht_feature_turn_on(HT_LEAK_CHECK);
   if (snapshot_us > 0)
      ht_retention_set_aside(snapshot_us);
   snapshot_us = 0;
   ht_memory_open();
   totals = ht_mark_blocks();
   if (!snapshot_name && ht_clo.leaks_are_errors)
      ht_leak_errors_judge();
   ht_memory_close();

   if (!ht_clo.leak_check)
      ht_note_set("stale-pointers",
                  "The run had no --leak-check=yes, so reused memory may hold old pointers, and "
                  "some lost blocks may count as reachable. Add that option to find them.");
   if (ht_memory_may_miss_swapped())
      ht_note_set("swapped-pages",
                  "The leak search could not read /proc/self/pagemap, as happens after a change of "
                  "user, so it skipped any page in swap, and blocks kept only from there count as "
                  "lost. Start the program as its final user, or turn swap off.");
   searched_at_end = !snapshot_name;
   if (!snapshot_name)
      return NULL;

   const char* taken = ht_snapshot_take(snapshot_name, true);
   snapshot_us = taken ? ht_timeline.now_us : 0;
   return taken;
}

bool ht_leaks_searched_at_end(void)
{
   return searched_at_end;
}

void ht_leaks_print_summary(HtPrinter* print)
{
   if (!ht_feature_is_on(HT_LEAK_CHECK))
      return;
   print("Leak search:\n");
   for (HtLeakClass class = 0; class < HT_N_LEAK_CLASSES; class ++)
      ht_print(print, "  %15s: %'llu bytes in %'llu blocks\n", ht_leak_class_name(class),
               (unsigned long long)totals.bytes[class], (unsigned long long)totals.blocks[class]);
   if (totals.suppressed_blocks > 0 || ht_clo.suppression_files.n > 0)
      ht_print(print, "       suppressed: %'llu bytes in %'llu blocks\n",
               (unsigned long long)totals.suppressed_bytes,
               (unsigned long long)totals.suppressed_blocks);
   if (!ht_clo.leak_check)
      print("  Without --leak-check=yes, more may be lost than this.\n");
}
