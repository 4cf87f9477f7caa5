/* Parsing /proc/LWP/maps.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/maps.h"

#include "engine/base/format.h"
#include "engine/base/proc_lines.h"
#include "native/collector/proc.h"

#include <fcntl.h>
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
   HtMapsLine map;
   line[strcspn(line, "\n")] = '\0';
   if (!ht_proc_parse_maps_line(line, &map))
      return;
   const bool deleted = ht_glob_matches("?* (deleted)", map.name);
   if (deleted)
      line[strlen(line) - strlen(" (deleted)")] = '\0';
   *ht_push(*maps) = (HtKernelRegion){
      .start = map.start,
      .end = map.end,
      .offset = map.offset,
      .readable = map.access[0] == 'r' && !is_device(map.name),
      .writable = map.access[1] == 'w',
      .executable = map.access[2] == 'x',
      .shared = map.access[3] == 's',
      .deleted = deleted,
      .name = ht_format("%s", map.name),
   };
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
