/* Parsing /proc/LWP/maps.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/search/regions.h"

#include "engine/base/format.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

HtKernelRegions ht_regions;

static bool is_device(const char* name)
{
   static const char* const plain[] = {"/dev/zero", "/dev/shm/", "/dev/hugepages/"};
   for (size_t i = 0; i < HT_COUNT_OF(plain); i++)
      if (ht_starts_with(name, plain[i]))
         return false;
   return ht_starts_with(name, "/dev/") || ht_starts_with(name, "anon_inode:") ||
          ht_starts_with(name, "[vvar");
}

static void add_region(char* line)
{
   static const char deleted[] = " (deleted)";
   HtKernelRegion region = {0};
   char access[5];
   int name_at = 0;
   line[strcspn(line, "\n")] = '\0';
   if (sscanf(line, "%" SCNxPTR "-%" SCNxPTR " %4s %" SCNx64 " %*s %*s %n", &region.start,
              &region.end, access, &region.offset, &name_at) != 4)
      return;
   char* name = line + (name_at ?: (int)strlen(line));
   if (strlen(name) > strlen(deleted) && ht_streq(name + strlen(name) - strlen(deleted), deleted))
      name[strlen(name) - strlen(deleted)] = '\0';
   region.name = ht_format("%s", name);
   region.readable = access[0] == 'r' && !is_device(name);
   region.writable = access[1] == 'w';
   region.executable = access[2] == 'x';
   region.shared = access[3] == 's';
   *ht_push(ht_regions) = region;
}

bool ht_regions_read(int lwp)
{
   char path[32], *line = NULL;
   size_t room_szB = 0;
   snprintf(path, sizeof path, "/proc/%d/maps", lwp);
   FILE* maps = fopen(path, "re");
   if (!maps)
      return false;
   while (getline(&line, &room_szB, maps) > 0)
      add_region(line);
   free(line);
   fclose(maps);
   return ht_regions.n > 0;
}

void ht_regions_forget(void)
{
   while (ht_regions.n > 0)
      ht_free(ht_regions.at[--ht_regions.n].name);
}

const HtKernelRegion* ht_regions_from(uintptr_t address)
{
   size_t low = 0;
   for (size_t high = ht_regions.n; low < high;) {
      const size_t middle = low + (high - low) / 2;
      if (ht_regions.at[middle].end <= address)
         low = middle + 1;
      else
         high = middle;
   }
   return low < ht_regions.n ? &ht_regions.at[low] : NULL;
}

const HtKernelRegion* ht_regions_at(uintptr_t address)
{
   const HtKernelRegion* region = ht_regions_from(address);
   return region && region->start <= address ? region : NULL;
}
