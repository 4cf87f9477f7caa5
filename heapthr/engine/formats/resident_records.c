/* One function for each table.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/formats/resident_records.h"

#include "engine/formats/table_macros.h"
#include "engine/model/resident_set.h"

static void write_timeline(void)
{
   BEGIN_TABLE("resident_timeline", NUMBER("start_us"), NUMBER("width_us"), NUMBER("high"),
               NUMBER("end"));
   const uint64_t width_us = ht_resident_bin_width_us();
   for (uint32_t i = 0; i < ht_resident_bin_count(); i++) {
      const HtResidentBin bin = ht_resident_bin(i);
      if (bin.is_sampled)
         ADD_ROW(i * width_us, width_us, bin.high_szB, bin.end_szB);
   }
   ht_table_end();
}

static void write_divisions(void)
{
   BEGIN_TABLE("divisions", NUMBER("named_before"), NUMBER("time_us"), NUMBER("allocator"),
               NUMBER("page_size"), NUMBER("thread_heaps"), NUMBER("peak_bytes"),
               NUMBER("thread_peaks_bytes"), NUMBER("live"), NUMBER("allocator_unused"),
               NUMBER("mappings"), NUMBER("stacks"), NUMBER("globals"), NUMBER("files"),
               NUMBER("shared"), NUMBER("heapthr"), NUMBER("other"), NUMBER("undivided"),
               NUMBER("padding"), NUMBER("free_pages"), NUMBER("returnable"), NUMBER("heap_tops"));
   for (uint32_t i = 0; i < ht_division_count(); i++) {
      const HtDivision* row = &ht_division(i)->division;
      const uint64_t* parts = row->parts;
      ADD_ROW(ht_division(i)->named_before, row->time_us, row->allocator, ht_page_szB(),
              row->thread_heaps, row->peak_bytes, row->thread_peaks_bytes,
              parts[HT_PART_LIVE_BLOCKS], parts[HT_PART_ALLOCATOR_UNUSED], parts[HT_PART_MAPPINGS],
              parts[HT_PART_STACKS], parts[HT_PART_GLOBALS], parts[HT_PART_FILES],
              parts[HT_PART_SHARED], parts[HT_PART_HEAPTHR], parts[HT_PART_OTHER],
              parts[HT_PART_UNDIVIDED], row->padding_szB, row->free_pages_szB, row->returnable_szB,
              row->heap_tops_szB);
   }
   ht_table_end();
}

void ht_resident_records_write(void)
{
   write_timeline();
   write_divisions();
}
