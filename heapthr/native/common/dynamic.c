/* Look-ups by the object's own hash table. Another process's tables may hold anything, so every
 * walk is bounded.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/common/dynamic.h"
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_TAGS = 8192, LONGEST_CHAIN = 4096, HIDDEN_VERSION = 0x8000 };

HtDynamic ht_dynamic_read(HtReadMemory* read, const void* process, uintptr_t bias,
                          uintptr_t section)
{
   HtDynamic dynamic = {.read = read, .process = process, .bias = bias};
   ElfW(Dyn) tags[1];
   for (size_t i = 0; section && i < MOST_TAGS; i++) {
      if (!read(process, section + i * sizeof tags, tags, sizeof tags) || tags->d_tag == DT_NULL)
         break;
      /* The loader has added the bias, unless the section is read-only. */
      const uintptr_t value = tags->d_un.d_val, address = value < bias ? value + bias : value;
      /* clang-format off */
      switch (tags->d_tag) {
      case DT_SYMTAB:    dynamic.symbols = address; break;
      case DT_STRTAB:    dynamic.strings = address; break;
      case DT_VERSYM:    dynamic.versions = address; break;
      case DT_GNU_HASH:  dynamic.gnu_hash = address; break;
      case DT_HASH:      dynamic.hash = address; break;
      case DT_RELA:      dynamic.relocations = address; break;
      case DT_JMPREL:    dynamic.plt_relocations = address; break;
      case DT_RELASZ:    dynamic.relocations_szB = value; break;
      case DT_PLTRELSZ:  dynamic.plt_relocations_szB = value; break;
      case DT_RELACOUNT: dynamic.n_relative = value; break;
      case DT_SONAME:    dynamic.soname = value; break;
      case DT_DEBUG:     dynamic.debug = value; break;
      }
      /* clang-format on */
   }
   if (dynamic.soname)
      dynamic.soname += dynamic.strings;
   return dynamic;
}

static bool read_own(const void* process, uintptr_t address, void* to, size_t szB)
{
   memcpy(to, (const void*)address, szB);
   return true;
}

HtDynamic ht_dynamic_read_own(uintptr_t bias, uintptr_t section)
{
   return ht_dynamic_read(read_own, NULL, bias, section);
}

HtDynamic ht_dynamic_of_object(const struct dl_phdr_info* object)
{
   uintptr_t section = 0;
   for (int i = 0; i < object->dlpi_phnum; i++)
      if (object->dlpi_phdr[i].p_type == PT_DYNAMIC)
         section = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
   return ht_dynamic_read_own(object->dlpi_addr, section);
}

int ht_protection_at(const ElfW(Phdr) * segments, size_t n, uintptr_t bias, uintptr_t address)
{
   const uintptr_t page_mask = -(uintptr_t)getpagesize();
   int protection = 0;
   for (const ElfW(Phdr)* segment = segments; segment < segments + n; segment++) {
      const uintptr_t start = bias + segment->p_vaddr, end = start + segment->p_memsz;
      if (segment->p_type == PT_GNU_RELRO && address >= (start & page_mask) &&
          address < (end & page_mask))
         return PROT_READ;
      if (segment->p_type == PT_LOAD && address >= start && address < end)
         protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                      (segment->p_flags & PF_X ? PROT_EXEC : 0);
   }
   return protection;
}

int ht_object_protection_at(const struct dl_phdr_info* object, uintptr_t address)
{
   return ht_protection_at(object->dlpi_phdr, object->dlpi_phnum, object->dlpi_addr, address);
}

bool ht_dynamic_string_is(const HtDynamic* dynamic, uintptr_t address, const char* name)
{
   char found[128];
   const size_t szB = strlen(name) + 1;
   return address && szB <= sizeof found && dynamic->read(dynamic->process, address, found, szB) &&
          memcmp(found, name, szB) == 0;
}

/* 0 if it can't be read. */
static uint32_t word_at(const HtDynamic* dynamic, uintptr_t table, size_t index)
{
   uint32_t word;
   return dynamic->read(dynamic->process, table + index * 4, &word, sizeof word) ? word : 0;
}

static void consider(const HtDynamic* dynamic, size_t index, const char* name, HtDefinitions* found)
{
   ElfW(Sym) symbol;
   uint16_t version = 0;
   const uintptr_t entry = dynamic->symbols + index * sizeof symbol;
   if (found->n == HT_MOST_DEFINITIONS ||
       !dynamic->read(dynamic->process, entry, &symbol, sizeof symbol) ||
       symbol.st_shndx == SHN_UNDEF ||
       !ht_dynamic_string_is(dynamic, dynamic->strings + symbol.st_name, name))
      return;
   if (dynamic->versions)
      dynamic->read(dynamic->process, dynamic->versions + index * 2, &version, sizeof version);
   if (found->n == 0 || !(version & HIDDEN_VERSION))
      found->symbol = symbol;
   found->entries[found->n++] = entry;
}

static void find_by_gnu_hash(const HtDynamic* dynamic, const char* name, HtDefinitions* found)
{
   uint32_t hash = 5381;
   for (const char* c = name; *c; c++)
      hash = hash * 33 + (unsigned char)*c;
   struct {
      uint32_t n_buckets, first_symbol, n_filter_words, shift;
   } table;
   if (!dynamic->read(dynamic->process, dynamic->gnu_hash, &table, sizeof table) ||
       table.n_buckets == 0)
      return;
   const uintptr_t buckets =
      dynamic->gnu_hash + sizeof table + table.n_filter_words * sizeof(ElfW(Addr));
   const size_t first = word_at(dynamic, buckets, hash % table.n_buckets);
   for (size_t index = first; first && index < first + LONGEST_CHAIN; index++) {
      const uint32_t link = word_at(dynamic, buckets, table.n_buckets + index - table.first_symbol);
      if ((link | 1) == (hash | 1))
         consider(dynamic, index, name, found);
      if (link & 1)
         break;
   }
}

static void find_by_hash(const HtDynamic* dynamic, const char* name, HtDefinitions* found)
{
   uint32_t hash = 0;
   for (const char* c = name; *c; c++) {
      hash = (hash << 4) + (unsigned char)*c;
      hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
   }
   const size_t n_buckets = word_at(dynamic, dynamic->hash, 0);
   size_t index = n_buckets ? word_at(dynamic, dynamic->hash, 2 + hash % n_buckets) : 0;
   for (int steps = 0; index && steps < LONGEST_CHAIN; steps++) {
      consider(dynamic, index, name, found);
      index = word_at(dynamic, dynamic->hash, 2 + n_buckets + index);
   }
}

HtDefinitions ht_dynamic_find(const HtDynamic* dynamic, const char* name)
{
   HtDefinitions found = {0};
   if (dynamic->gnu_hash)
      find_by_gnu_hash(dynamic, name, &found);
   else if (dynamic->hash)
      find_by_hash(dynamic, name, &found);
   return found;
}

uintptr_t ht_dynamic_address(const HtDynamic* dynamic, const char* name)
{
   const HtDefinitions found = ht_dynamic_find(dynamic, name);
   return found.n ? dynamic->bias + found.symbol.st_value : 0;
}
