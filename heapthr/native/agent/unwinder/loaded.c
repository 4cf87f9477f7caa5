/* _dl_find_object takes no lock. Before glibc 2.35 there is only dl_iterate_phdr, which does; we
 * then hold none of our own, and are outside the allocator.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/unwinder/loaded.h"

#include "engine/base/elf_notes.h"
#include "native/agent/unwinder/bounds.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>

static const ElfW(Phdr) * segment_at(const HtLoaded* loaded, uintptr_t offset)
{
   for (size_t i = 0; i < loaded->n_segments; i++) {
      const ElfW(Phdr)* segment = &loaded->segments[i];
      if (segment->p_type == PT_LOAD && offset - segment->p_vaddr < segment->p_memsz)
         return segment;
   }
   return NULL;
}

#if defined(DLFO_STRUCT_HAS_EH_DBASE)

const struct link_map* ht_link_map_at(uintptr_t address)
{
   struct dl_find_object found;
   return _dl_find_object((void*)address, &found) == 0 ? found.dlfo_link_map : NULL;
}

static bool starts_with_header(uintptr_t start)
{
   return ht_is_readable(start, SELFMAG) && memcmp((const void*)start, ELFMAG, SELFMAG) == 0;
}

/* An object with gaps between its segments is reported one segment at a time. */
static const ElfW(Ehdr) * header_of(const struct dl_find_object* found)
{
   const uintptr_t start = (uintptr_t)found->dlfo_map_start, bias = found->dlfo_link_map->l_addr;
   return (const ElfW(Ehdr)*)(starts_with_header(start)  ? start
                              : starts_with_header(bias) ? bias
                                                         : 0);
}

bool ht_loaded_at(uintptr_t address, HtLoaded* loaded)
{
   struct dl_find_object found;
   if (_dl_find_object((void*)address, &found) != 0)
      return false;
   *loaded = (HtLoaded){.map = found.dlfo_link_map};
   if (!loaded->map->l_prev && !loaded->map->l_name[0]) {
      loaded->segments = (const ElfW(Phdr)*)getauxval(AT_PHDR);
      loaded->n_segments = getauxval(AT_PHNUM);
      return true;
   }
   const ElfW(Ehdr)* header = header_of(&found);
   if (!header)
      return false;
   loaded->segments = (const ElfW(Phdr)*)((uintptr_t)header + header->e_phoff);
   loaded->n_segments = header->e_phnum;
   const size_t szB = loaded->n_segments * sizeof *loaded->segments;
   return header->e_phoff + szB <= HT_PROBED_PAGE_szB ||
          ht_is_readable((uintptr_t)loaded->segments, szB);
}

#else

typedef struct {
   uintptr_t address;
   HtLoaded* loaded;
} Search;

static int visit(struct dl_phdr_info* info, size_t info_szB, void* data)
{
   const Search* search = data;
   HtLoaded* loaded = search->loaded;
   *loaded = (HtLoaded){_r_debug.r_map, info->dlpi_phdr, info->dlpi_phnum};
   if (!segment_at(loaded, search->address - info->dlpi_addr))
      return 0;
   while (loaded->map && loaded->map->l_name != info->dlpi_name)
      loaded->map = loaded->map->l_next;
   return loaded->map != NULL;
}

bool ht_loaded_at(uintptr_t address, HtLoaded* loaded)
{
   return dl_iterate_phdr(visit, &(Search){address, loaded}) != 0;
}

const struct link_map* ht_link_map_at(uintptr_t address)
{
   HtLoaded loaded;
   return ht_loaded_at(address, &loaded) ? loaded.map : NULL;
}

#endif

bool ht_loaded_has_code_at(const HtLoaded* loaded, uintptr_t address)
{
   const ElfW(Phdr)* segment = segment_at(loaded, address - loaded->map->l_addr);
   return segment && segment->p_flags & PF_X;
}

void ht_loaded_range(const HtLoaded* loaded, uint64_t* start, uint64_t* end)
{
   *start = UINT64_MAX;
   *end = 0;
   for (size_t i = 0; i < loaded->n_segments; i++) {
      const ElfW(Phdr)* segment = &loaded->segments[i];
      const uint64_t address = (uintptr_t)(loaded->map->l_addr + segment->p_vaddr);
      if (segment->p_type == PT_LOAD) {
         *start = HT_MIN(*start, address);
         *end = HT_MAX(*end, address + segment->p_memsz);
      }
   }
}

size_t ht_loaded_build_id(const HtLoaded* loaded, uint8_t* id, size_t room_szB)
{
   for (size_t i = 0; i < loaded->n_segments; i++) {
      const ElfW(Phdr)* notes = &loaded->segments[i];
      const uintptr_t start = loaded->map->l_addr + notes->p_vaddr;
      if (notes->p_type != PT_NOTE || !ht_is_readable(start, notes->p_filesz))
         continue;
      const HtBuildId found =
         ht_build_id_among((const uint8_t*)start, notes->p_filesz, notes->p_align);
      if (found.szB > 0 && found.szB <= room_szB) {
         memcpy(id, found.bytes, found.szB);
         return found.szB;
      }
   }
   return 0;
}
