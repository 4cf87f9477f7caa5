/* Parsing /proc/LWP/maps.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/maps.h"

#include "engine/base/format.h"
#include "native/collector/proc.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_device(const char* name)
{
   static const char* const plain[] = {"/dev/zero", "/dev/shm/", "/dev/hugepages/"};
   for (size_t i = 0; i < HT_COUNT_OF(plain); i++)
      if (ht_starts_with(name, plain[i]))
         return false;
   return ht_starts_with(name, "/dev/") || ht_starts_with(name, "anon_inode:") ||
          ht_starts_with(name, "[vvar");
}

static void add_region(HtMaps* maps, char* line)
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
   region.deleted =
      strlen(name) > strlen(deleted) && ht_streq(name + strlen(name) - strlen(deleted), deleted);
   if (region.deleted)
      name[strlen(name) - strlen(deleted)] = '\0';
   region.name = ht_format("%s", name);
   region.readable = access[0] == 'r' && !is_device(name);
   region.writable = access[1] == 'w';
   region.executable = access[2] == 'x';
   region.shared = access[3] == 's';
   *ht_push(*maps) = region;
}

HtMaps ht_maps_read(int lwp)
{
   HtMaps maps = {0};
   FILE* file = fdopen(ht_lwp_open(lwp, "maps", O_RDONLY), "r");
   if (!file)
      return maps;
   char* line = NULL;
   for (size_t room_szB = 0; getline(&line, &room_szB, file) > 0;)
      add_region(&maps, line);
   free(line);
   fclose(file);
   return maps;
}

void ht_maps_free(HtMaps* maps)
{
   for (size_t i = 0; i < maps->n; i++)
      ht_free(maps->at[i].name);
   ht_free(maps->at);
   *maps = (HtMaps){0};
}

const HtKernelRegion* ht_maps_from(const HtMaps* maps, uintptr_t address)
{
   size_t low = 0;
   for (size_t high = maps->n; low < high;) {
      const size_t middle = low + (high - low) / 2;
      if (maps->at[middle].end <= address)
         low = middle + 1;
      else
         high = middle;
   }
   return low < maps->n ? &maps->at[low] : NULL;
}

const HtKernelRegion* ht_maps_at(const HtMaps* maps, uintptr_t address)
{
   const HtKernelRegion* region = ht_maps_from(maps, address);
   return region && region->start <= address ? region : NULL;
}
