/* dwarf_getscopes walks a whole compilation unit for each address. Here a unit is walked once, when
 * its first address is asked for, to list its functions; an address then costs a walk down one of
 * them. Units are found by their own ranges, since clang writes no .debug_aranges.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/symbols/source_lines.h"

#include "native/collector/symbols/spans.h"
#include "native/collector/symbols/symbol_table.h"

#include <dwarf.h>
#include <stdio.h>
#include <string.h>

enum { MOST_NESTING = 256 };

typedef struct {
   Dwarf_Die die;
   bool is_listed;
   HtAddressSpans functions; /* by the offset of their entries */
} Unit;

struct HtSourceLines {
   Dwarf* dwarf;
   HT_VECTOR(Unit) units;
   HtAddressSpans unit_spans;
};

/* The linker leaves what it has dropped at address 0. */
static void add_ranges(HtAddressSpans* spans, Dwarf_Die* die, uint64_t number)
{
   Dwarf_Addr base, start, end;
   for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
      if (start > 0 && start < end)
         *ht_push(*spans) = (HtAddressSpan){start, end, .number = number};
}

HtSourceLines* ht_source_lines_new(Dwarf* dwarf)
{
   HtSourceLines* lines = ht_alloc("ht.symbols.lines", sizeof *lines);
   lines->dwarf = dwarf;
   Dwarf_Die die;
   uint8_t type;
   /* Asking for a skeleton's split unit would have libdw open a file that the object names. */
   for (Dwarf_CU* unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, NULL) == 0;)
      if (type == DW_UT_compile || type == DW_UT_skeleton) {
         add_ranges(&lines->unit_spans, &die, lines->units.n);
         *ht_push(lines->units) = (Unit){.die = die, .is_listed = type == DW_UT_skeleton};
      }
   ht_sort_spans(&lines->unit_spans);
   return lines;
}

void ht_source_lines_free(HtSourceLines* lines)
{
   if (!lines)
      return;
   for (size_t i = 0; i < lines->units.n; i++)
      ht_free(lines->units.at[i].functions.at);
   ht_free(lines->units.at);
   ht_free(lines->unit_spans.at);
   ht_free(lines);
}

/* A lambda's or a local class's functions are described within the function around them. */
static void list_functions(Unit* unit, Dwarf_Die* parent, unsigned depth)
{
   Dwarf_Die die;
   if (depth == MOST_NESTING || dwarf_child(parent, &die) != 0)
      return;
   do {
      switch (dwarf_tag(&die)) {
      case DW_TAG_subprogram:
         if (dwarf_hasattr(&die, DW_AT_low_pc) || dwarf_hasattr(&die, DW_AT_ranges))
            add_ranges(&unit->functions, &die, dwarf_dieoffset(&die));
         /* fall through */
      case DW_TAG_namespace:
      case DW_TAG_module:
      case DW_TAG_class_type:
      case DW_TAG_structure_type:
      case DW_TAG_union_type:
      case DW_TAG_enumeration_type:
      case DW_TAG_lexical_block:
         list_functions(unit, &die, depth + 1);
         break;
      default:
         break;
      }
   } while (dwarf_siblingof(&die, &die) == 0);
}

static bool function_around(HtSourceLines* lines, Unit* unit, uint64_t offset, Dwarf_Die* function)
{
   if (!unit->is_listed) {
      unit->is_listed = true;
      list_functions(unit, &unit->die, 0);
      ht_sort_spans(&unit->functions);
   }
   const HtAddressSpan* span = ht_span_around(&unit->functions, offset);
   return span && dwarf_offdie(lines->dwarf, span->number, function);
}

/* Finds the outermost call that was inlined into `scope` at this offset. */
static bool find_call(Dwarf_Die* scope, uint64_t offset, unsigned depth, Dwarf_Die* call)
{
   Dwarf_Die die;
   if (depth == MOST_NESTING || dwarf_child(scope, &die) != 0)
      return false;
   do {
      const int tag = dwarf_tag(&die);
      if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&die, offset) > 0) {
         *call = die;
         return true;
      }
      /* A block need not have ranges of its own. */
      if (tag == DW_TAG_lexical_block &&
          (dwarf_haspc(&die, offset) > 0 ||
           !(dwarf_hasattr(&die, DW_AT_low_pc) || dwarf_hasattr(&die, DW_AT_ranges))) &&
          find_call(&die, offset, depth + 1, call))
         return true;
   } while (dwarf_siblingof(&die, &die) == 0);
   return false;
}

static const char* string_of(Dwarf_Die* die, unsigned name)
{
   Dwarf_Attribute attribute;
   return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static bool number_of(Dwarf_Die* die, unsigned name, Dwarf_Word* number)
{
   Dwarf_Attribute attribute;
   return dwarf_formudata(dwarf_attr(die, name, &attribute), number) == 0;
}

static HtLevel level_in(Unit* unit, const char* file, uint64_t line)
{
   if (!file || strcmp(file, "???") == 0)
      return (HtLevel){0};
   const char* folder = string_of(&unit->die, DW_AT_comp_dir);
   const size_t length = folder ? strlen(folder) : 0;
   const bool is_whole =
      *file == '/' || length == 0 || (strncmp(file, folder, length) == 0 && file[length] == '/');
   char* path;
   if (asprintf(&path, "%s%s%s", is_whole ? "" : folder, is_whole ? "" : "/", file) < 0)
      return (HtLevel){0};
   return (HtLevel){.file = path, .line = (uint32_t)line};
}

static HtLevel place_of_call(Unit* unit, Dwarf_Die* call)
{
   Dwarf_Files* files;
   Dwarf_Word file, line = 0;
   if (!number_of(call, DW_AT_call_file, &file) || dwarf_getsrcfiles(&unit->die, &files, NULL) != 0)
      return (HtLevel){0};
   number_of(call, DW_AT_call_line, &line);
   return level_in(unit, dwarf_filesrc(files, file, NULL, NULL), line);
}

static HtLevel place_of_offset(Unit* unit, uint64_t offset)
{
   Dwarf_Line* row = dwarf_getsrc_die(&unit->die, offset);
   int line;
   if (!row || dwarf_lineno(row, &line) != 0)
      return (HtLevel){0};
   return level_in(unit, dwarf_linesrc(row, NULL, NULL), (unsigned)line);
}

static void reverse(HtLevelList* levels)
{
   for (size_t low = 0, high = levels->n - 1; low < high; low++, high--) {
      const HtLevel level = levels->at[low];
      levels->at[low] = levels->at[high];
      levels->at[high] = level;
   }
}

void ht_source_levels_at(HtSourceLines* lines, uint64_t offset, HtLevelList* levels)
{
   const HtAddressSpan* span = lines ? ht_span_around(&lines->unit_spans, offset) : NULL;
   if (!span) {
      *ht_push(*levels) = (HtLevel){0};
      return;
   }
   Unit* unit = &lines->units.at[span->number];
   const char* function = NULL;
   Dwarf_Die scope;
   if (function_around(lines, unit, offset, &scope))
      while (levels->n < MOST_NESTING && find_call(&scope, offset, 0, &scope)) {
         HtLevel level = place_of_call(unit, &scope);
         level.function = function;
         *ht_push(*levels) = level;
         /* Its own name, without scope or parameters, as Valgrind has it. */
         const char* name = string_of(&scope, DW_AT_name);
         function = name && *name ? ht_readable_name(name) : NULL;
      }
   HtLevel innermost = place_of_offset(unit, offset);
   innermost.function = function;
   *ht_push(*levels) = innermost;
   reverse(levels);
}
