/* Finds the type of a global variable or of a heap block in an object's debug information.
 * Addresses are as the object's own symbols count. Each call returns false if it isn't sure.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_MEMBERS_TYPES_H
#define HT_MEMBERS_TYPES_H

#include <elfutils/libdw.h>
#include <stdbool.h>

bool ht_type_of_variable(Dwarf* dwarf, Dwarf_Addr address, Dwarf_Die* type);

/* What the C++ allocator whose code is at `call` returns a pointer to: a container's node, say. */
bool ht_type_allocated_at(Dwarf* dwarf, Dwarf_Addr call, Dwarf_Die* type);

/* The type with this unqualified name, as the code at `call` knows it. */
bool ht_type_named(Dwarf* dwarf, Dwarf_Addr call, const char* name, Dwarf_Die* type);

/* The type of a member, variable or pointer, without typedefs and qualifiers. */
bool ht_type_of(Dwarf_Die* die, Dwarf_Die* type);

#endif
