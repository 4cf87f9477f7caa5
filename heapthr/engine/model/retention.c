/* The tables of keepers.h.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/retention.h"

struct HtKeepers ht_keepers;

void ht_keepers_set_aside(uint64_t time_us)
{
   if (ht_keepers.n_earlier == HT_MOST_EARLIER_SEARCHES) {
      ht_free(ht_keepers.earlier[0].kept.at);
      for (uint32_t i = 1; i < HT_MOST_EARLIER_SEARCHES; i++)
         ht_keepers.earlier[i - 1] = ht_keepers.earlier[i];
      ht_keepers.n_earlier--;
   }
   ht_keepers.earlier[ht_keepers.n_earlier++] = (HtEarlierSearch){time_us, ht_keepers.kept};
   ht_keepers.kept = (HtKeptTable){0};
}
