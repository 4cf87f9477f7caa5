/* The allocator's table of symbols is changed to name the wrappers. The loader then finds those for
 * every later binding: a lazy one, a library that is loaded later, or dlsym. It finds them only
 * where it would have found the allocator's. The bindings that it has already made are rewritten.
 * libc's table is changed in the same way, for the libraries that will look there first.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/rebind.h"

#include "native/agent/allocators.h"

#include <gnu/libc-version.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct dl_phdr_info Object;

/* 0 if the object has no such entry. */
static uintptr_t dynamic_value(const Object* object, Elf64_Sxword tag)
{
   for (int i = 0; i < object->dlpi_phnum; i++) {
      if (object->dlpi_phdr[i].p_type != PT_DYNAMIC)
         continue;
      const Elf64_Dyn* entry = (void*)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
      for (; entry->d_tag != DT_NULL; entry++)
         if (entry->d_tag == tag)
            return entry->d_un.d_val;
   }
   return 0;
}

/* The loader adds the bias to these, except where the section is read-only. */
static void* dynamic_address(const Object* object, Elf64_Sxword tag)
{
   const uintptr_t value = dynamic_value(object, tag);
   return (void*)(value && value < object->dlpi_addr ? value + object->dlpi_addr : value);
}

/* Of the page at `address`, or -1 outside the object. */
static int protection_at(const Object* object, uintptr_t address)
{
   const uintptr_t page_mask = -(uintptr_t)getpagesize();
   int protection = -1;
   for (int i = 0; i < object->dlpi_phnum; i++) {
      const Elf64_Phdr* segment = &object->dlpi_phdr[i];
      const uintptr_t start = object->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;
      if (segment->p_type == PT_GNU_RELRO && address >= (start & page_mask) &&
          address < (end & page_mask))
         return PROT_READ;
      if (segment->p_type == PT_LOAD && address >= start && address < end)
         protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                      (segment->p_flags & PF_X ? PROT_EXEC : 0);
   }
   return protection;
}

static void overwrite(const Object* object, void* place, const void* bytes, size_t szB)
{
   const int protection = protection_at(object, (uintptr_t)place);
   const uintptr_t page = (uintptr_t)place & -(uintptr_t)getpagesize();
   const size_t pages_szB = (uintptr_t)place + szB - page;
   if (protection & PROT_WRITE) {
      memcpy(place, bytes, szB);
   } else if (ht_system(SYS_mprotect, page, pages_szB, protection | PROT_WRITE) == 0) {
      memcpy(place, bytes, szB);
      ht_system(SYS_mprotect, page, pages_szB, protection);
   }
}

static const char* name_of(const Object* object, size_t symbol)
{
   const Elf64_Sym* symbols = dynamic_address(object, DT_SYMTAB);
   return (const char*)dynamic_address(object, DT_STRTAB) + symbols[symbol].st_name;
}

typedef struct {
   const HtWrapper *start, *end;
   const void* inside; /* an address in the library that has them */
} Entries;

static const HtWrapper* entry_named(const Entries* entries, const char* name)
{
   for (const HtWrapper* each = entries->start; each != entries->end; each++)
      if (each->name[0] == name[0] && strcmp(each->name, name) == 0)
         return each;
   return NULL;
}

/*--- Symbols ---*/

/* Only a hash table tells. In GNU's, the chain of the highest bucket ends with the last symbol. */
static size_t count_symbols(const Object* object)
{
   const uint32_t* classic = dynamic_address(object, DT_HASH);
   const uint32_t* gnu = dynamic_address(object, DT_GNU_HASH);
   if (classic || !gnu)
      return classic ? classic[1] : 0;
   const uint32_t n_buckets = gnu[0], first = gnu[1];
   const uint32_t* buckets = gnu + 4 + gnu[2] * (sizeof(Elf64_Addr) / sizeof *gnu);
   uint32_t last = 0;
   for (uint32_t i = 0; i < n_buckets; i++)
      last = buckets[i] > last ? buckets[i] : last;
   while (last >= first && !(buckets[n_buckets + last - first] & 1))
      last++;
   return last + 1;
}

static int rename_entries(Object* object, size_t szB, void* entries)
{
   if (protection_at(object, (uintptr_t)((Entries*)entries)->inside) < 0)
      return 0;
   Elf64_Sym* symbols = dynamic_address(object, DT_SYMTAB);
   const char* names = dynamic_address(object, DT_STRTAB);
   for (size_t i = 0, n = count_symbols(object); i < n; i++) {
      Elf64_Sym symbol = symbols[i];
      const HtWrapper* entry =
         symbol.st_shndx != SHN_UNDEF ? entry_named(entries, names + symbol.st_name) : NULL;
      if (!entry)
         continue;
      void* real = (void*)(object->dlpi_addr + symbol.st_value);
      *entry->real =
         ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC ? ((void* (*)(void))real)() : real;
      symbol.st_info = ELF64_ST_INFO(ELF64_ST_BIND(symbol.st_info), STT_FUNC);
      symbol.st_value = (uintptr_t)entry->wrapper - object->dlpi_addr;
      if (entry->wrapper)
         overwrite(object, &symbols[i], &symbol, sizeof symbol);
   }
   return 1;
}

/*--- Bindings ---*/

static void rebind_table(const Object* object, const Entries* entries, const Elf64_Rela* table,
                         size_t szB)
{
   for (size_t i = 0; table && i < szB / sizeof *table; i++) {
      const size_t symbol = ELF64_R_SYM(table[i].r_info);
      void *place = (void*)(object->dlpi_addr + table[i].r_offset), *bound = NULL;
      if (symbol && table[i].r_offset % sizeof bound == 0)
         memcpy(&bound, place, sizeof bound);
      const HtWrapper* entry =
         ht_is_allocator_code(bound) ? entry_named(entries, name_of(object, symbol)) : NULL;
      if (entry && entry->wrapper && bound == *entry->real)
         overwrite(object, place, &entry->wrapper, sizeof entry->wrapper);
   }
}

static int rebind_object(Object* object, size_t szB, void* entries)
{
   rebind_table(object, entries, dynamic_address(object, DT_RELA),
                dynamic_value(object, DT_RELASZ));
   rebind_table(object, entries, dynamic_address(object, DT_JMPREL),
                dynamic_value(object, DT_PLTRELSZ));
   return 0;
}

void ht_rebind_own_entries(void)
{
   HT_EACH_WRAPPER(each)
   {
      if (strcmp(each->name, "malloc") == 0 && ht_is_allocator_code(*each->real)) {
         Entries own = {__start_ht_own_entries, __stop_ht_own_entries, *each->real};
         dl_iterate_phdr(rename_entries, &own);
         dl_iterate_phdr(rebind_object, &own);
      }
   }
   dl_iterate_phdr(rename_entries, &(Entries){__start_ht_libc_entries, __stop_ht_libc_entries,
                                              gnu_get_libc_version()});
}
