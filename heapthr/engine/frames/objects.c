/* The table of objects.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "engine/frames/objects.h"

static HT_VECTOR(HtObject) objects;
static HtIndex by_path;

static HtObjectId find(HtObjectFile file)
{
   const HtText path = ht_text_of(file.path), build_id = ht_text_of(file.build_id);
   for (HtProbe probe = ht_index_probe(&by_path, ht_hash(path, 0)); ht_index_next(&probe);) {
      const HtObject* known = ht_object(probe.number);
      if (known->path == path && known->build_id == build_id && known->mtime_s == file.mtime_s &&
          known->version == file.version)
         return probe.number;
   }
   return HT_NONE;
}

bool ht_object_is_known(HtObjectFile file)
{
   return find(file) != HT_NONE;
}

HtObjectId ht_object_of(HtObjectFile file)
{
   if (!file.path)
      return HT_NONE;
   const HtObjectId known = find(file);
   if (known != HT_NONE)
      return known;
   const HtText path = ht_text_of(file.path), build_id = ht_text_of(file.build_id);
   ht_index_add(&by_path, ht_hash(path, 0), ht_object_count());
   const bool is_runtime =
      ht_library_kind(file.path) != HT_OTHER_LIBRARY || ht_streq(file.path, HT_KERNEL_PATH);
   *ht_push(objects) = (HtObject){path, build_id, file.mtime_s, file.version, is_runtime};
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
