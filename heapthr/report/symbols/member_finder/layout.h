/* The members that lie at an offset of a type, each inside the one before.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_MEMBERS_LAYOUT_H
#define HT_MEMBERS_LAYOUT_H

#include "report/symbols/member_finder/types.h"

enum { HT_MOST_MEMBERS = 40 };

typedef struct {
   Dwarf_Die owner;  /* a class, a union or an array */
   const char* name; /* NULL for an array's element */
} HtMember;

typedef struct {
   HtMember at[HT_MOST_MEMBERS];
   int n;
   bool ends_in_pointer;
   Dwarf_Die pointer; /* the type of the last one, if so */
} HtMembers;

/* It looks through base classes, and stops at a union whose alternatives fit equally well. */
HtMembers ht_members_at(Dwarf_Die* type, Dwarf_Word offset);

#endif
