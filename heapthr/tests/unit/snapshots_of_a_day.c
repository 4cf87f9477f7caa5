/* A day in which every site changes all the time. Once the timed snapshots have reached their
 * bound, their number must stay level, and they must cover the whole run evenly.
 *
 *    snapshots_of_a_day SITES BOUND
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/accounting.h"
#include "engine/model/snapshots.h"

#include <stdio.h>
#include <stdlib.h>

#define TICK_US 100000
#define DAY_US (86400ull * 1000000)

static void check_gaps(void)
{
   uint64_t before_us = 0, shortest_us = UINT64_MAX, longest_us = 0;
   for (uint32_t i = 0; i < ht_snapshot_count(); i++) {
      const uint64_t gap_us = ht_snapshot(i)->time_us - before_us;
      shortest_us = gap_us < shortest_us ? gap_us : shortest_us;
      longest_us = gap_us > longest_us ? gap_us : longest_us;
      before_us += gap_us;
   }
   ht_assert(longest_us <= 2 * shortest_us);
}

int main(int argc, char** argv)
{
   ht_assert(argc == 3);
   const uint32_t n_sites = (uint32_t)atoi(argv[1]), bound = (uint32_t)atoi(argv[2]);
   ht_sites_init();
   ht_threads_init(1, 1);
   ht_snapshots_init(HT_AUTO_INTERVAL);
   ht_thread_start(&ht_threads[0], NULL, 0);

   uint64_t latest_us = 0;
   for (uint64_t now_us = TICK_US; now_us <= DAY_US; now_us += TICK_US) {
      for (uint32_t stack = 0; stack < n_sites && latest_us + TICK_US == now_us; stack++)
         ht_account_allocate(&ht_threads[0], ht_site_for(0, stack, 0, 1), 1, 1);
      ht_timeline_advance(now_us);
      ht_snapshots_tick();
      latest_us = ht_snapshot(ht_snapshot_count() - 1)->time_us;
      if (latest_us == now_us && now_us > 60000000) {
         ht_assert(ht_snapshot_count() == bound);
         check_gaps();
      }
   }
   ht_assert(DAY_US - latest_us <= 2 * DAY_US / bound);
   puts("level and even");
   return 0;
}
