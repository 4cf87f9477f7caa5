/* The ways of all searches are one table, the earliest search's first. Possibly lost blocks have
 * tables of their own, since a reader of `kept` takes all of its rows for reachable.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/formats/kept_records.h"

#include "engine/formats/table_macros.h"
#include "engine/frames/objects.h"
#include "engine/model/retention.h"
#include "engine/model/sites.h"

/* The earlier searches, from 0, and then the latest. */
static const HtSearch* search_at(uint32_t i)
{
   return i < ht_retention.n_earlier ? &ht_retention.earlier[i] : &ht_retention.latest;
}

static void write_roots(void)
{
   BEGIN_TABLE("roots", NUMBER("kind"), OR_NULL("name"), OR_NULL("object"), OR_NULL("thread"),
               OR_NULL("address"));
   for (size_t i = 0; i < ht_retention.roots.n; i++) {
      const HtRoot* root = &ht_retention.roots.at[i];
      ADD_ROW(root->kind, null_if_0(root->name),
              root->object ? ht_object_at_path(root->object) : HT_NULL, null_if_none(root->record),
              null_if_0(root->address));
   }
   ht_table_end();
}

static void write_ways(void)
{
   BEGIN_TABLE("ways", NUMBER("up"), OR_NULL("example"), OR_NULL("block_size"), OR_NULL("offset"),
               NUMBER("many"));
   for (uint32_t i = 0; i <= ht_retention.n_earlier; i++) {
      const HtWayTable* ways = &search_at(i)->ways;
      for (uint32_t row = 0; row < ways->n; row++) {
         const HtWay* way = &ways->at[row];
         ADD_ROW(way->up == HT_NONE ? 0 : row - way->up,
                 ht_is_counted(way->site) ? way->site : HT_NULL, null_if_0(way->block_szB),
                 way->offset == HT_NO_OFFSET ? HT_NULL : way->offset, way->many);
      }
   }
   ht_table_end();
}

static void write_kept(const char* name, bool possibly_lost, bool earlier)
{
   BEGIN_TABLE(name, NUMBER("site"), NUMBER("root"), OR_NULL("via"), OR_NULL("way"), NUMBER("gap"),
               NUMBER("blocks"), NUMBER("bytes"), NUMBER("time_us"));
   uint64_t first_way = 0;
   for (uint32_t i = 0; i <= ht_retention.n_earlier; i++) {
      const HtSearch* search = search_at(i);
      for (size_t row = 0; row < search->kept.n; row++) {
         const HtKept* kept = &search->kept.at[row];
         if (kept->possibly_lost == possibly_lost && earlier == (i < ht_retention.n_earlier))
            ADD_ROW(kept->site, kept->place.root, null_if_none(kept->via),
                    kept->place.way == HT_NONE ? HT_NULL : first_way + kept->place.way,
                    kept->place.gap, kept->blocks, kept->bytes, search->time_us);
      }
      first_way += search->ways.n;
   }
   ht_table_end();
}

void ht_kept_records_write(void)
{
   write_roots();
   write_ways();
   write_kept("kept", false, false);
   write_kept("earlier_kept", false, true);
   write_kept("possibly_kept", true, false);
   write_kept("earlier_possibly_kept", true, true);
}
