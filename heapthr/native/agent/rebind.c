/* The allocator's table of symbols is changed to name the wrappers. The loader then finds those for
 * every later binding: a lazy one, a library that is loaded later, or dlsym. It finds them only
 * where it would have found the allocator's. The bindings that it has already made are rewritten.
 * libc's table is changed in the same way, for the libraries that will look there first.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/rebind.h"

#include "native/agent/allocators.h"
#include "native/agent/shortcuts.h"
#include "native/common/dynamic.h"

#include <gnu/libc-version.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct dl_phdr_info Object;

static void overwrite(const Object* object, void* place, const void* bytes, size_t szB)
{
   const int protection = ht_object_protection_at(object, (uintptr_t)place);
   const uintptr_t page = (uintptr_t)place & -(uintptr_t)getpagesize();
   const size_t pages_szB = (uintptr_t)place + szB - page;
   if (protection & PROT_WRITE) {
      memcpy(place, bytes, szB);
   } else if (ht_system(SYS_mprotect, page, pages_szB, protection | PROT_WRITE) == 0) {
      memcpy(place, bytes, szB);
      ht_system(SYS_mprotect, page, pages_szB, protection);
   }
}

typedef struct {
   const HtWrapper *start, *end;
   const void* inside;        /* an address in the library that has them */
   uintptr_t lowest, highest; /* of their real functions, once the symbols are redirected */
} Entries;

static const HtWrapper* entry_named(const Entries* entries, const char* name)
{
   for (const HtWrapper* each = entries->start; each != entries->end; each++)
      if (each->name[0] == name[0] && strcmp(each->name, name) == 0)
         return each;
   return NULL;
}

/*--- Symbols ---*/

/* Learns the real function behind the symbol, and makes the symbol name the wrapper. */
static void redirect_symbol(const Object* object, Elf64_Sym* place, const HtWrapper* entry)
{
   Elf64_Sym symbol = *place;
   void* real = (void*)(object->dlpi_addr + symbol.st_value);
   *entry->real = ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC ? ((void* (*)(void))real)() : real;
   symbol.st_info = ELF64_ST_INFO(ELF64_ST_BIND(symbol.st_info), STT_FUNC);
   symbol.st_value = (uintptr_t)entry->wrapper - object->dlpi_addr;
   if (entry->wrapper)
      overwrite(object, place, &symbol, sizeof symbol);
}

static int redirect_symbols(Object* object, size_t szB, void* data)
{
   Entries* entries = data;
   if (!ht_object_protection_at(object, (uintptr_t)entries->inside))
      return 0;
   const HtDynamic dynamic = ht_dynamic_of_object(object);
   for (const HtWrapper* each = entries->start; each != entries->end; each++) {
      const HtDefinitions found = ht_dynamic_find(&dynamic, each->name);
      for (size_t i = 0; i < found.n; i++) {
         redirect_symbol(object, (Elf64_Sym*)found.entries[i], each);
         entries->lowest = HT_MIN(entries->lowest, (uintptr_t)*each->real);
         entries->highest = HT_MAX(entries->highest, (uintptr_t)*each->real);
      }
   }
   return 1;
}

/*--- Bindings ---*/

static void rebind_table(const Object* object, const HtDynamic* dynamic, const Entries* entries,
                         uintptr_t start, size_t szB, size_t first)
{
   const Elf64_Rela* table = (const Elf64_Rela*)start;
   const Elf64_Sym* symbols = (const Elf64_Sym*)dynamic->symbols;
   const char* names = (const char*)dynamic->strings;
   for (size_t i = first; table && i < szB / sizeof *table; i++) {
      const size_t symbol = ELF64_R_SYM(table[i].r_info);
      void *place = (void*)(object->dlpi_addr + table[i].r_offset), *bound = NULL;
      if (symbol && table[i].r_offset % sizeof bound == 0)
         memcpy(&bound, place, sizeof bound);
      if ((uintptr_t)bound < entries->lowest || (uintptr_t)bound > entries->highest)
         continue;
      const HtWrapper* entry = entry_named(entries, names + symbols[symbol].st_name);
      if (entry && entry->wrapper && bound == *entry->real)
         overwrite(object, place, &entry->wrapper, sizeof entry->wrapper);
   }
}

static int rebind_object(Object* object, size_t szB, void* entries)
{
   const HtDynamic dynamic = ht_dynamic_of_object(object);
   rebind_table(object, &dynamic, entries, dynamic.relocations, dynamic.relocations_szB,
                dynamic.n_relative);
   rebind_table(object, &dynamic, entries, dynamic.plt_relocations, dynamic.plt_relocations_szB, 0);
   return 0;
}

static Entries redirect(const HtWrapper* start, const HtWrapper* end, const void* inside)
{
   Entries entries = {start, end, inside, .lowest = UINTPTR_MAX};
   dl_iterate_phdr(redirect_symbols, &entries);
   return entries;
}

static void rebind(const HtWrapper* start, const HtWrapper* end, const void* inside)
{
   Entries entries = redirect(start, end, inside);
   dl_iterate_phdr(rebind_object, &entries);
}

void ht_rebind_own_entries(bool is_sampled)
{
   const void *allocator = ht_real_function("malloc"),
              *cxx_library = is_sampled ? ht_shortcuts_prepare() : NULL;
   if (ht_is_allocator_code(allocator))
      rebind(__start_ht_own_entries, __stop_ht_own_entries, allocator);
   if (cxx_library)
      rebind(__start_ht_shortcuts, __stop_ht_shortcuts, cxx_library);
   redirect(__start_ht_libc_entries, __stop_ht_libc_entries, gnu_get_libc_version());
}
