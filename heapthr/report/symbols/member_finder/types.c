/* Debug information has no index by address or by name that every compiler writes. So the first
 * question walks all of it once, and keeps the variables and the defined types in two trees.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/symbols/member_finder/types.h"

#include <dwarf.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NESTING = 100 };

/* A variable, by its address; or a type, by its name and with its namesakes in a list. */
typedef struct Entry {
   Dwarf_Addr address;
   const char* name;
   Dwarf_Die die;
   struct Entry* namesake;
} Entry;

static void *variables, *types;

static int by_address(const void* a, const void* b)
{
   const Dwarf_Addr first = ((const Entry*)a)->address, second = ((const Entry*)b)->address;
   return (first > second) - (first < second);
}

static int by_name(const void* a, const void* b)
{
   return strcmp(((const Entry*)a)->name, ((const Entry*)b)->name);
}

static void add(void** tree, Entry entry, int (*compare)(const void*, const void*))
{
   Entry* copy = malloc(sizeof *copy);
   Entry** first = copy ? tsearch(memcpy(copy, &entry, sizeof entry), tree, compare) : NULL;
   if (!first)
      exit(EXIT_FAILURE);
   if (*first != copy) {
      copy->namesake = (*first)->namesake;
      (*first)->namesake = copy;
   }
   // cppcheck-suppress memleak ; the tree holds it
}

static bool address_of(Dwarf_Die* variable, Dwarf_Addr* address)
{
   Dwarf_Attribute location, indexed;
   Dwarf_Op* steps;
   size_t n_steps;
   if (!dwarf_attr(variable, DW_AT_location, &location) ||
       dwarf_getlocation(&location, &steps, &n_steps) != 0 || n_steps != 1)
      return false;
   *address = steps->number;
   return steps->atom == DW_OP_addr ||
          (steps->atom == DW_OP_addrx && dwarf_getlocation_attr(&location, steps, &indexed) == 0 &&
           dwarf_formaddr(&indexed, address) == 0);
}

static void index_children(Dwarf_Die* parent, int nesting)
{
   Entry entry = {0};
   if (nesting > MOST_NESTING || dwarf_child(parent, &entry.die) != 0)
      return;
   do {
      switch (dwarf_tag(&entry.die)) {
      case DW_TAG_variable:
         if (address_of(&entry.die, &entry.address))
            add(&variables, entry, by_address);
         break;
      case DW_TAG_structure_type:
      case DW_TAG_class_type:
      case DW_TAG_typedef:
         entry.name = dwarf_diename(&entry.die);
         if (entry.name && !dwarf_hasattr(&entry.die, DW_AT_declaration))
            add(&types, entry, by_name);
         index_children(&entry.die, nesting + 1);
         break;
      case DW_TAG_namespace:
      case DW_TAG_subprogram:
      case DW_TAG_lexical_block:
         index_children(&entry.die, nesting + 1);
         break;
      }
   } while (dwarf_siblingof(&entry.die, &entry.die) == 0);
}

static Entry* look_up(Dwarf* dwarf, void** tree, Entry key,
                      int (*compare)(const void*, const void*))
{
   static bool indexed;
   Dwarf_Die top;
   for (Dwarf_CU* unit = NULL;
        !indexed && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &top, NULL) == 0;)
      index_children(&top, 0);
   indexed = true;
   Entry** found = tfind(&key, tree, compare);
   return found ? *found : NULL;
}

static bool unit_at(Dwarf* dwarf, Dwarf_Addr address, Dwarf_Die* top)
{
   for (Dwarf_CU* unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, top, NULL) == 0;)
      if (dwarf_haspc(top, address) == 1)
         return true;
   return false;
}

static bool is_copy(Dwarf_Die* a, Dwarf_Die* b)
{
   int line_of_a = 0, line_of_b = 0;
   dwarf_decl_line(a, &line_of_a);
   dwarf_decl_line(b, &line_of_b);
   return line_of_a == line_of_b && dwarf_bytesize(a) == dwarf_bytesize(b);
}

/* The one in `unit` if there is any; otherwise all must be copies of one definition. */
static bool choose(Entry* namesakes, const Dwarf_CU* unit, Dwarf_Die* type)
{
   bool in_unit = false, any = false;
   for (const Entry* each = namesakes; each; each = each->namesake)
      in_unit |= each->die.cu == unit;
   for (Entry* each = namesakes; each; each = each->namesake) {
      Dwarf_Die candidate;
      if ((in_unit && each->die.cu != unit) || dwarf_peel_type(&each->die, &candidate) != 0 ||
          dwarf_hasattr(&candidate, DW_AT_declaration))
         continue;
      if (any && !is_copy(&candidate, type))
         return false;
      *type = candidate;
      any = true;
   }
   return any;
}

bool ht_type_named(Dwarf* dwarf, Dwarf_Addr call, const char* name, Dwarf_Die* type)
{
   Dwarf_Die top;
   return choose(look_up(dwarf, &types, (Entry){.name = name}, by_name),
                 unit_at(dwarf, call, &top) ? top.cu : NULL, type);
}

/* A unit may only declare a class that another defines. */
bool ht_type_of(Dwarf_Die* die, Dwarf_Die* type)
{
   Dwarf_Attribute attribute;
   if (!dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) ||
       dwarf_peel_type(type, type) != 0)
      return false;
   if (dwarf_attr(type, DW_AT_signature, &attribute))
      return dwarf_formref_die(&attribute, type) != NULL;
   const Entry key = {.name = dwarf_diename(type)};
   return !dwarf_hasattr(type, DW_AT_declaration) ||
          (key.name &&
           choose(look_up(dwarf_cu_getdwarf(type->cu), &types, key, by_name), NULL, type));
}

bool ht_type_of_variable(Dwarf* dwarf, Dwarf_Addr address, Dwarf_Die* type)
{
   Entry* variable = look_up(dwarf, &variables, (Entry){.address = address}, by_address);
   return variable && ht_type_of(&variable->die, type);
}

/* The outermost function named `allocate` around the call. Where an optimiser has merged the inner
 * ones for all types of one size, that one is still right. */
static bool allocate_within(Dwarf_Die* scope, Dwarf_Addr call, int nesting, Dwarf_Die* function)
{
   Dwarf_Die child;
   if (nesting > MOST_NESTING || dwarf_child(scope, &child) != 0)
      return false;
   do {
      const bool holds_call = dwarf_haspc(&child, call) == 1;
      const char* name = holds_call ? dwarf_diename(&child) : NULL;
      if (name && strcmp(name, "allocate") == 0) {
         *function = child;
         return true;
      }
      if ((holds_call || dwarf_tag(&child) == DW_TAG_namespace) &&
          allocate_within(&child, call, nesting + 1, function))
         return true;
   } while (dwarf_siblingof(&child, &child) == 0);
   return false;
}

bool ht_type_allocated_at(Dwarf* dwarf, Dwarf_Addr call, Dwarf_Die* type)
{
   Dwarf_Die top, function, pointer;
   return unit_at(dwarf, call, &top) && allocate_within(&top, call, 0, &function) &&
          ht_type_of(&function, &pointer) && dwarf_tag(&pointer) == DW_TAG_pointer_type &&
          ht_type_of(&pointer, type);
}
