/* Several members can lie at one offset: a union's, a Rust enum's, or an empty base class. We look
 * for a pointer, so one that leads to a pointer wins.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/symbols/member_finder/layout.h"

#include <dwarf.h>
#include <string.h>

/* Damaged debug information may have a type contain itself. */
enum { MOST_NESTING = 60, MOST_VISITS = 100000 };

static int n_visits;

static void descend(Dwarf_Die* type, Dwarf_Word offset, int nesting, HtMembers* members);

static void add(HtMembers* members, Dwarf_Die* owner, const char* name)
{
   if (members->n < HT_MOST_MEMBERS)
      members->at[members->n++] = (HtMember){*owner, name};
}

/* libstdc++ keeps a node's element in an array of bytes, in a template that names its type. */
static bool stored_type(Dwarf_Die* type, Dwarf_Die* stored)
{
   const char* name = dwarf_diename(type);
   Dwarf_Die child;
   if (!name || strncmp(name, "__aligned_", strlen("__aligned_")) != 0 ||
       dwarf_child(type, &child) != 0)
      return false;
   do
      if (dwarf_tag(&child) == DW_TAG_template_type_parameter)
         return ht_type_of(&child, stored);
   while (dwarf_siblingof(&child, &child) == 0);
   return false;
}

/* Whether a member or base class holds `*offset`, which then becomes the offset within it. */
static bool holds(Dwarf_Die* member, Dwarf_Word* offset, Dwarf_Die* type)
{
   Dwarf_Attribute location;
   Dwarf_Word start = 0, szB;
   if (dwarf_hasattr(member, DW_AT_declaration) || dwarf_hasattr(member, DW_AT_bit_size) ||
       (dwarf_attr(member, DW_AT_data_member_location, &location) &&
        dwarf_formudata(&location, &start) != 0) ||
       start > *offset || !ht_type_of(member, type))
      return false;
   *offset -= start;
   /* A flexible array has no size. */
   return dwarf_aggregate_size(type, &szB) == 0 && szB > 0 ? *offset < szB
                                                           : dwarf_tag(type) == DW_TAG_array_type;
}

/* Whether `child`, a part of `owner`, adds anything at this offset. */
static bool descend_part(Dwarf_Die* owner, Dwarf_Die* child, Dwarf_Word offset, int nesting,
                         HtMembers* members)
{
   const int tag = dwarf_tag(child), n_before = members->n;
   Dwarf_Die type;
   if (tag == DW_TAG_variant_part || tag == DW_TAG_variant) {
      descend(child, offset, nesting + 1, members);
   } else if ((tag == DW_TAG_member || tag == DW_TAG_inheritance) && holds(child, &offset, &type)) {
      if (dwarf_diename(child) && dwarf_tag(owner) != DW_TAG_variant)
         add(members, owner, dwarf_diename(child));
      descend(&type, offset, nesting + 1, members);
   }
   return members->n > n_before || members->ends_in_pointer;
}

static void descend_parts(Dwarf_Die* type, Dwarf_Word offset, int nesting, HtMembers* members)
{
   HtMembers best = *members;
   int n_best = 0;
   Dwarf_Die child;
   for (bool more = dwarf_child(type, &child) == 0; more;
        more = dwarf_siblingof(&child, &child) == 0) {
      HtMembers tried = *members;
      if (!descend_part(type, &child, offset, nesting, &tried) ||
          tried.ends_in_pointer < best.ends_in_pointer)
         continue;
      n_best = tried.ends_in_pointer == best.ends_in_pointer ? n_best + 1 : 1;
      best = tried;
   }
   const int tag = dwarf_tag(type);
   if (n_best == 1 || (tag != DW_TAG_union_type && tag != DW_TAG_variant_part))
      *members = best;
}

static void descend(Dwarf_Die* type, Dwarf_Word offset, int nesting, HtMembers* members)
{
   Dwarf_Die inner;
   Dwarf_Word szB;
   if (nesting > MOST_NESTING || ++n_visits > MOST_VISITS)
      return;
   switch (dwarf_tag(type)) {
   case DW_TAG_pointer_type:
   case DW_TAG_reference_type:
      members->ends_in_pointer = true;
      members->pointer = *type;
      break;
   case DW_TAG_array_type:
      if (ht_type_of(type, &inner) && dwarf_aggregate_size(&inner, &szB) == 0 && szB > 1) {
         add(members, type, NULL);
         descend(&inner, offset % szB, nesting + 1, members);
      }
      break;
   default:
      if (stored_type(type, &inner))
         descend(&inner, offset, nesting + 1, members);
      else
         descend_parts(type, offset, nesting, members);
   }
}

HtMembers ht_members_at(Dwarf_Die* type, Dwarf_Word offset)
{
   HtMembers members = {0};
   n_visits = 0;
   descend(type, offset, 0, &members);
   return members;
}
