/* The earlier searches are few, so the oldest is dropped by moving the rest.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/retention.h"

struct HtRetention ht_retention;

void ht_retention_set_aside(uint64_t time_us)
{
   if (ht_retention.n_earlier == HT_MOST_EARLIER_SEARCHES) {
      ht_free(ht_retention.earlier[0].kept.at);
      ht_free(ht_retention.earlier[0].ways.at);
      for (uint32_t i = 1; i < HT_MOST_EARLIER_SEARCHES; i++)
         ht_retention.earlier[i - 1] = ht_retention.earlier[i];
      ht_retention.n_earlier--;
   }
   ht_retention.latest.time_us = time_us;
   ht_retention.earlier[ht_retention.n_earlier++] = ht_retention.latest;
   ht_retention.latest = (HtSearch){0};
}
