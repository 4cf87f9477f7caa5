/* libdwfl searches a symbol table from end to end for each address, so we sort our own.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/symbols/symbol_table.h"

#include <gelf.h>
#include <string.h>

#if __has_include(<libiberty/demangle.h>)
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

static bool is_wanted(const GElf_Sym* symbol, HtSymbolKind kind)
{
   const int type = GELF_ST_TYPE(symbol->st_info);
   return symbol->st_size > 0 && symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS &&
          (kind == HT_FUNCTIONS ? type == STT_FUNC || type == STT_GNU_IFUNC : type == STT_OBJECT);
}

static void add_symbols(HtAddressSpans* spans, Elf* elf, HtSymbolKind kind)
{
   for (Elf_Scn* section = NULL; elf && (section = elf_nextscn(elf, section));) {
      GElf_Shdr header;
      if (!gelf_getshdr(section, &header) ||
          (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
         continue;
      Elf_Data* data = elf_getdata(section, NULL);
      GElf_Sym symbol;
      for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
         const char* name =
            is_wanted(&symbol, kind) ? elf_strptr(elf, header.sh_link, symbol.st_name) : NULL;
         if (name && *name)
            *ht_push(*spans) =
               (HtAddressSpan){symbol.st_value, symbol.st_value + symbol.st_size, .name = name};
      }
   }
}

/* Among aliases, Valgrind takes the shortest, then one with a version, then the first in order. */
static bool is_preferred(const char* name, const char* other)
{
   const size_t length = strcspn(name, "@"), other_length = strcspn(other, "@");
   if (length != other_length)
      return length < other_length;
   return name[length] != other[length] ? name[length] == '@' : strcmp(name, other) < 0;
}

HtAddressSpans ht_read_symbols(Elf* object, Elf* debug, HtSymbolKind kind)
{
   HtAddressSpans spans = {0};
   add_symbols(&spans, object, kind);
   add_symbols(&spans, debug, kind);
   ht_sort_spans(&spans);
   size_t n_kept = 0;
   for (size_t i = 0; i < spans.n; i++) {
      HtAddressSpan* last = n_kept > 0 ? &spans.at[n_kept - 1] : NULL;
      if (!last || ht_compare_spans(last, &spans.at[i]) != 0)
         spans.at[n_kept++] = spans.at[i];
      else if (is_preferred(spans.at[i].name, last->name))
         last->name = spans.at[i].name;
   }
   spans.n = n_kept;
   return spans;
}

bool ht_has_section(Elf* elf, const char* name)
{
   size_t names;
   if (!elf || elf_getshdrstrndx(elf, &names) != 0)
      return false;
   for (Elf_Scn* section = NULL; (section = elf_nextscn(elf, section));) {
      GElf_Shdr header;
      const char* own =
         gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
      if (own && header.sh_type != SHT_NOBITS && strcmp(own, name) == 0)
         return true;
   }
   return false;
}

char* ht_readable_name(const char* symbol)
{
   char* plain = strndup(symbol, strcspn(symbol + (*symbol == '@'), "@") + (*symbol == '@'));
   const bool is_mangled = plain && plain[0] == '_' && (plain[1] == 'Z' || plain[1] == 'R');
   char* demangled = is_mangled ? cplus_demangle(plain, DMGL_ANSI | DMGL_PARAMS) : NULL;
   if (!demangled)
      return plain;
   free(plain);
   return demangled;
}
