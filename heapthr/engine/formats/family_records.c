/* One function for each table.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/formats/family_records.h"

#include "engine/formats/table_macros.h"
#include "engine/model/family.h"
#include "engine/model/forks.h"

static void write_process(void)
{
   BEGIN_TABLE("process", OR_NULL("title"), NUMBER("run"), NUMBER("parent_pid"),
               NUMBER("own_peak_time_us"));
   ADD_ROW(null_if_0(ht_family.title), ht_family.run, ht_family.parent_pid, ht_own_peak_time_us());
   ht_table_end();
}

static void write_forks(void)
{
   BEGIN_TABLE("forks", NUMBER("pid"), NUMBER("time_us"), NUMBER("thread"));
   for (size_t i = 0; i < ht_forks.n; i++)
      ADD_ROW(ht_forks.at[i].parent_pid, ht_forks.at[i].time_us, ht_forks.at[i].survivor);
   ht_table_end();
}

static void write_own_peaks(void)
{
   BEGIN_TABLE("own_peaks", NUMBER("site"), NUMBER("peak_bytes"), NUMBER("thread_peak_bytes"));
   for (HtSiteId site = 0; ht_forks.n > 0 && site < ht_site_count(); site++) {
      const HtOwnShares shares = ht_own_shares(site);
      if (shares.peak_bytes > 0 || shares.thread_peak_bytes > 0)
         ADD_ROW(site, shares.peak_bytes, shares.thread_peak_bytes);
   }
   ht_table_end();
}

static void write_own_timeline(void)
{
   BEGIN_TABLE("own_timeline", NUMBER("start_us"), NUMBER("width_us"), NUMBER("high"),
               NUMBER("low"), NUMBER("end"), NUMBER("inherited"));
   for (uint32_t i = 0; i < ht_own_bin_count(); i++) {
      const HtOwnBin* bin = ht_own_bin(i);
      ADD_ROW(bin->start_us, ht_own_bin_width_us(), bin->high, bin->low, bin->end, bin->inherited);
   }
   ht_table_end();
}

static void write_shared_mappings(void)
{
   BEGIN_TABLE("shared_mappings", NUMBER("site"), NUMBER("device"), NUMBER("inode"),
               NUMBER("offset"), NUMBER("bytes"));
   for (size_t i = 0; i < ht_family.shared.n; i++) {
      const HtSharedPages* pages = &ht_family.shared.at[i];
      ADD_ROW(pages->site, pages->device, pages->inode, pages->offset, pages->szB);
   }
   ht_table_end();
}

void ht_family_records_write(void)
{
   write_process();
   write_forks();
   write_own_peaks();
   write_own_timeline();
   write_shared_mappings();
}
