/* The table of tags.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/tags.h"

#include "engine/model/containers.h"

static HT_VECTOR(HtTagParts) tags; /* tag 1 is element 0 */
static HtIndex by_parts;

HtTag ht_tag_of(HtTagParts parts)
{
   if (!parts.type && !parts.script_stack && !parts.label && !parts.kernel_stack &&
       !parts.lacks_block)
      return 0;
   uint32_t hash = ht_hash((uint64_t)parts.label << 32 | parts.type,
                           (uint64_t)parts.kernel_stack << 32 | parts.script_stack);
   for (HtProbe probe = ht_index_probe(&by_parts, hash); ht_index_next(&probe);) {
      HtTagParts known = ht_tag_parts(probe.number);
      if (known.type == parts.type && known.script_stack == parts.script_stack &&
          known.label == parts.label && known.kernel_stack == parts.kernel_stack &&
          known.lacks_block == parts.lacks_block)
         return probe.number;
   }
   *ht_push(tags) = parts;
   ht_index_add(&by_parts, hash, (HtTag)tags.n);
   return (HtTag)tags.n;
}

HtTagParts ht_tag_parts(HtTag tag)
{
   return tag ? tags.at[tag - 1] : (HtTagParts){0};
}
