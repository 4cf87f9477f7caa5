/* The memory is /proc/PID/mem, and the objects come from the loader's list in it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/attach/tracee.h"

#include "native/collector/proc.h"
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { MOST_OBJECTS = 20000 };

/*--- Memory ---*/

int ht_tracee_open(HtTracee* tracee, int pid)
{
   *tracee = (HtTracee){.pid = pid, .memory = ht_lwp_open(pid, "mem", O_RDWR)};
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
   const size_t n = ht_read_and_close(ht_lwp_open(pid, "auxv", O_RDONLY), entries, sizeof entries) /
                    sizeof *entries;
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
