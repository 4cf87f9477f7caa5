/* Reading /proc, and the loader's list of objects.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/attach/tracee.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_OBJECTS = 20000 };

/*--- Files ---*/

static int open_file(int lwp, const char* name, int flags)
{
   char path[64];
   snprintf(path, sizeof path, "/proc/%d/%s", lwp, name);
   return open(path, flags | O_CLOEXEC);
}

static size_t read_file(int lwp, const char* name, void* to, size_t room_szB)
{
   const int fd = open_file(lwp, name, O_RDONLY);
   if (fd < 0)
      return 0;
   const ssize_t szB = read(fd, to, room_szB);
   close(fd);
   return szB < 0 ? 0 : (size_t)szB;
}

bool ht_lwp_file(int lwp, const char* name, char* text, size_t room_szB)
{
   const size_t szB = read_file(lwp, name, text, room_szB - 1);
   text[szB] = '\0';
   return szB > 0;
}

const char* ht_lwp_status(int lwp, const char* key)
{
   static char text[16384];
   ht_lwp_file(lwp, "status", text, sizeof text);
   char* rest = text;
   for (const char* line; (line = strsep(&rest, "\n"));)
      if (strncmp(line, key, strlen(key)) == 0)
         return line + strlen(key) + strspn(line + strlen(key), " \t");
   return "";
}

HtLwps ht_lwps_of(int pid)
{
   HtLwps lwps = {0};
   DIR* folder = fdopendir(open_file(pid, "task", O_RDONLY | O_DIRECTORY));
   if (!folder)
      return lwps;
   for (const struct dirent* entry; (entry = readdir(folder));)
      if (entry->d_name[0] != '.')
         *ht_push(lwps) = atoi(entry->d_name);
   closedir(folder);
   return lwps;
}

HtMaps ht_tracee_regions(const HtTracee* tracee)
{
   HtMaps regions = {0};
   FILE* maps = fdopen(open_file(tracee->pid, "maps", O_RDONLY), "r");
   if (!maps)
      return regions;
   char* line = NULL;
   size_t room_szB = 0;
   while (getline(&line, &room_szB, maps) > 0) {
      HtMapped region = {0};
      if (sscanf(line, "%" SCNxPTR "-%" SCNxPTR " %*s %*s %*s %*s %63[^\n]", &region.start,
                 &region.end, region.name) >= 2)
         *ht_push(regions) = region;
   }
   free(line);
   fclose(maps);
   return regions;
}

const HtMapped* ht_region_at(const HtMaps* regions, uintptr_t address)
{
   for (size_t i = 0; i < regions->n; i++)
      if (address >= regions->at[i].start && address < regions->at[i].end)
         return &regions->at[i];
   return NULL;
}

/*--- Memory ---*/

int ht_tracee_open(HtTracee* tracee, int pid)
{
   *tracee = (HtTracee){.pid = pid, .memory = open_file(pid, "mem", O_RDWR)};
   return tracee->memory < 0 ? errno : 0;
}

void ht_tracee_close(HtTracee* tracee)
{
   if (tracee->memory >= 0)
      close(tracee->memory);
   ht_free(tracee->objects.at);
   *tracee = (HtTracee){.memory = -1};
}

bool ht_tracee_read(const void* tracee, uintptr_t address, void* to, size_t szB)
{
   return pread(((const HtTracee*)tracee)->memory, to, szB, (off_t)address) == (ssize_t)szB;
}

bool ht_tracee_write(const HtTracee* tracee, uintptr_t address, const void* from, size_t szB)
{
   return pwrite(tracee->memory, from, szB, (off_t)address) == (ssize_t)szB;
}

/*--- Objects ---*/

const ElfW(Phdr) * ht_object_segment(const HtTraceeObject* object, uint32_t type)
{
   for (size_t i = 0; i < object->n_segments; i++)
      if (object->segments[i].p_type == type)
         return &object->segments[i];
   return NULL;
}

const ElfW(Phdr) * ht_object_segment_at(const HtTraceeObject* object, uintptr_t address)
{
   for (size_t i = 0; i < object->n_segments; i++) {
      const ElfW(Phdr)* segment = &object->segments[i];
      if (segment->p_type == PT_LOAD &&
          address - object->dynamic.bias - segment->p_vaddr < segment->p_memsz)
         return segment;
   }
   return NULL;
}

static void add_object(HtTracee* tracee, uintptr_t address)
{
   ElfW(Ehdr) header;
   HtTraceeObject object = {.header = address};
   if (!ht_tracee_read(tracee, address, &header, sizeof header) ||
       memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
      return;
   object.n_segments = HT_MIN(header.e_phnum, HT_MOST_SEGMENTS);
   if (!ht_tracee_read(tracee, address + header.e_phoff, object.segments,
                       object.n_segments * sizeof *object.segments))
      return;
   const ElfW(Phdr)* first = ht_object_segment(&object, PT_LOAD);
   const ElfW(Phdr)* dynamic = ht_object_segment(&object, PT_DYNAMIC);
   if (!first)
      return;
   const uintptr_t bias = address - (first->p_vaddr - first->p_offset);
   object.dynamic =
      ht_dynamic_read(ht_tracee_read, tracee, bias, dynamic ? bias + dynamic->p_vaddr : 0);
   *ht_push(tracee->objects) = object;
}

/* The executable's segment headers lie in the same page as its ELF header. */
static uintptr_t executable_header(int pid)
{
   ElfW(auxv_t) entries[64];
   const size_t n = read_file(pid, "auxv", entries, sizeof entries) / sizeof *entries;
   for (size_t i = 0; i < n; i++)
      if (entries[i].a_type == AT_PHDR)
         return entries[i].a_un.a_val & -(uintptr_t)getpagesize();
   return 0;
}

void ht_tracee_list_objects(HtTracee* tracee)
{
   struct r_debug debug;
   struct link_map map;
   tracee->objects.n = 0;
   add_object(tracee, executable_header(tracee->pid));
   if (tracee->objects.n == 0 ||
       !ht_tracee_read(tracee, tracee->objects.at[0].dynamic.debug, &debug, sizeof debug) ||
       !ht_tracee_read(tracee, (uintptr_t)debug.r_map, &map, sizeof map))
      return;
   for (int i = 0; i < MOST_OBJECTS; i++) {
      if (!ht_tracee_read(tracee, (uintptr_t)map.l_next, &map, sizeof map))
         break;
      add_object(tracee, map.l_addr);
   }
}

const HtTraceeObject* ht_tracee_object_named(const HtTracee* tracee, const char* soname)
{
   for (size_t i = 0; i < tracee->objects.n; i++) {
      const HtDynamic* dynamic = &tracee->objects.at[i].dynamic;
      if (ht_dynamic_string_is(dynamic, dynamic->soname, soname))
         return &tracee->objects.at[i];
   }
   return NULL;
}
