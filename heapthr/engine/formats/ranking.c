/* Of records with equal peaks, the older comes first.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/formats/ranking.h"

static int compare_records(const void* left, const void* right)
{
   const HtThreadRecord *a = ht_record(*(const uint32_t*)left),
                        *b = ht_record(*(const uint32_t*)right);
   if (a->peak_bytes != b->peak_bytes)
      return a->peak_bytes > b->peak_bytes ? -1 : 1;
   return a->id < b->id ? -1 : a->id > b->id;
}

uint32_t* ht_records_by_peak(void)
{
   uint32_t* records = ht_alloc("ht.ranking", ht_record_count() * sizeof *records);
   for (HtRecordId record = 0; record < ht_record_count(); record++)
      records[record] = record;
   ht_sort(records, ht_record_count(), sizeof *records, compare_records);
   return records;
}
