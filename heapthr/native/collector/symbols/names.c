/* Answers the engine's questions about code and data addresses.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/settings.h"
#include "native/collector/symbols/loads.h"

HtLocation ht_symbols_locate(HtEpoch epoch, uintptr_t ip)
{
   const HtObjectOffset where = ht_loads_find(epoch, ip);
   return (HtLocation){where.object ? ht_object_file(where.object) : (HtObjectFile){0},
                       (uintptr_t)where.offset};
}

static const HtAddressSpan* symbol_at(HtObjectOffset where, HtSymbolKind kind)
{
   return where.object ? ht_object_symbol_at(where.object, kind, where.offset) : NULL;
}

/* The caller frees it. */
static char* name_of(const HtAddressSpan* symbol)
{
   return symbol ? ht_readable_name(symbol->name) : NULL;
}

/* Most samples have no other frames in libc than those that start a thread. Their lines tell
 * nothing, and libc's debug information would be most of the collector's time and memory. */
static HtSourceLines* lines_for(HtObjectOffset where, const HtAddressSpan* function)
{
   if (ht_clo.sample_szB && function &&
       ht_is_below_thread_function(ht_kind_of_object(where.object), function->name))
      return NULL;
   return where.object ? ht_object_lines(where.object) : NULL;
}

HtLevels ht_symbols_levels_at(HtEpoch epoch, uintptr_t ip)
{
   static HtLevelList levels;
   for (; levels.n > 0; levels.n--) {
      free((void*)(uintptr_t)levels.at[levels.n - 1].function);
      free((void*)(uintptr_t)levels.at[levels.n - 1].file);
   }
   const HtObjectOffset where = ht_loads_find(epoch, ip);
   const HtAddressSpan* function = symbol_at(where, HT_FUNCTIONS);
   char* name = name_of(function); /* first: a file that has changed loses its symbols below */
   ht_source_levels_at(lines_for(where, function), where.offset, &levels);
   levels.at[levels.n - 1].function = name;
   return (HtLevels){levels.at, (uint32_t)levels.n};
}

const char* ht_symbols_function_at(HtEpoch epoch, uintptr_t ip)
{
   static char* name;
   free(name);
   return name = name_of(symbol_at(ht_loads_find(epoch, ip), HT_FUNCTIONS));
}

const char* ht_symbols_symbol_at(HtEpoch epoch, uintptr_t ip)
{
   const HtAddressSpan* symbol = symbol_at(ht_loads_find(epoch, ip), HT_FUNCTIONS);
   return symbol ? symbol->name : NULL;
}

static HtObjectOffset data_at(uintptr_t address)
{
   for (size_t i = 0; i < ht_load_count(); i++) {
      uint64_t bias;
      HtElfObject* object = ht_loaded_object(i, &bias);
      const HtAddressSpan whole = object ? ht_object_layout(object).whole : (HtAddressSpan){0};
      if (address - bias >= whole.start && address - bias < whole.end)
         return (HtObjectOffset){object, address - bias};
   }
   return (HtObjectOffset){NULL, address};
}

uintptr_t ht_symbols_variable_start(uintptr_t address)
{
   const HtObjectOffset where = data_at(address);
   const HtAddressSpan* symbol = symbol_at(where, HT_VARIABLES);
   return symbol ? address - (uintptr_t)(where.offset - symbol->start) : 0;
}

const char* ht_symbols_variable_name(uintptr_t address)
{
   static char* name;
   free(name);
   name = name_of(symbol_at(data_at(address), HT_VARIABLES));
   return name ? name : "";
}

void ht_symbols_each_object(void (*visit)(const char* path, uintptr_t load_bias,
                                          uintptr_t bss_start, size_t bss_szB))
{
   for (size_t i = 0; i < ht_load_count(); i++) {
      uint64_t bias;
      HtElfObject* object = ht_loaded_object(i, &bias);
      if (object) {
         const HtAddressSpan bss = ht_object_layout(object).bss;
         visit(ht_object_file(object).path, (uintptr_t)bias, (uintptr_t)(bias + bss.start),
               (size_t)(bss.end - bss.start));
      }
   }
}
