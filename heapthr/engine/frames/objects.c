/* The table of objects.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "engine/frames/objects.h"

static HT_VECTOR(HtObject) objects;
static HtIndex by_path;

HtObjectId ht_object_of(HtObjectFile file)
{
   if (!file.path)
      return HT_NONE;
   const HtText path = ht_text_of(file.path), build_id = ht_text_of(file.build_id);
   const uint32_t hash = ht_hash(path, 0);
   for (HtProbe probe = ht_index_probe(&by_path, hash); ht_index_next(&probe);) {
      const HtObject* known = ht_object(probe.number);
      if (known->path == path && known->build_id == build_id && known->mtime_s == file.mtime_s)
         return probe.number;
   }
   ht_index_add(&by_path, hash, ht_object_count());
   const bool is_runtime =
      ht_library_kind(file.path) != HT_OTHER_LIBRARY || ht_streq(file.path, HT_KERNEL_PATH);
   *ht_push(objects) = (HtObject){path, build_id, file.mtime_s, is_runtime};
   return ht_object_count() - 1;
}

HtObjectId ht_object_at_path(HtText path)
{
   for (uint32_t i = (uint32_t)objects.n; i-- > 0;)
      if (objects.at[i].path == path)
         return i;
   return ht_object_of((HtObjectFile){.path = ht_text(path)});
}

uint32_t ht_object_count(void)
{
   return (uint32_t)objects.n;
}

const HtObject* ht_object(HtObjectId object)
{
   return &objects.at[object];
}
