/* Two bits for each page, in groups of neighbouring pages.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/kernel/repeats.h"

#include "engine/host/memory.h"
#include "engine/model/containers.h"

enum { PAGES_PER_GROUP = 64, MOST_GROUPS = 1 << 20 };

typedef struct {
   uintptr_t number;
   uint64_t once, twice;
} Group;

static struct Groups {
   HT_VECTOR(Group) all;
   HtIndex by_number;
} groups;

static Group* group_of(uintptr_t number)
{
   const uint32_t hash = ht_hash(number, 0);
   for (HtProbe probe = ht_index_probe(&groups.by_number, hash); ht_index_next(&probe);)
      if (groups.all.at[probe.number].number == number)
         return &groups.all.at[probe.number];
   if (groups.all.n == MOST_GROUPS)
      ht_repeats_forget();
   ht_index_add(&groups.by_number, hash, (uint32_t)groups.all.n);
   Group* group = ht_push(groups.all);
   *group = (Group){.number = number};
   return group;
}

bool ht_fault_is_repeat(uintptr_t address)
{
   const uintptr_t page = address / ht_page_szB();
   const uint64_t bit = (uint64_t)1 << page % PAGES_PER_GROUP;
   Group* group = group_of(page / PAGES_PER_GROUP);
   const bool is_repeat = group->twice & bit;
   group->twice |= group->once & bit;
   group->once |= bit;
   return is_repeat;
}

void ht_repeats_forget(void)
{
   ht_free(groups.all.at);
   ht_free(groups.by_number.slots);
   groups = (struct Groups){0};
}
