/* heapthr-members FILE: answers heapthr_print's questions about the types in one object's debug
 * information, so that a report can name the member at an offset. report/symbols/members.py asks.
 *
 * Each line of input gets one line of output, which is empty for "unknown". Numbers are decimal,
 * and the fields of an answer are separated by tabs.
 *
 *    variable ADDRESS         a type: that of the global there
 *    allocated ADDRESS        a type: what the C++ allocator that calls from there returns
 *    named ADDRESS NAME       a type: the one of this name, as the code there knows it
 *    pointee TYPE OFFSET      a type: what the pointer at this offset points to
 *    members TYPE OFFSET      for each member at this offset, outermost first: its owner, its name
 *
 * A type is answered as its number for later questions, its size, and its qualified name. An
 * array's element has the name "[]".
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/symbols/member_finder/layout.h"

#include <dwarf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static Dwarf_Die* types; /* by the numbers that were answered */
static size_t n_types;

static void print_name(const char* name)
{
   for (; name && *name; name++)
      putchar(*name == '\t' || *name == '\n' ? ' ' : *name);
}

static void print_qualified(Dwarf_Die type)
{
   Dwarf_Attribute attribute;
   Dwarf_Die* scopes = NULL;
   /* A class that is defined outside its namespace points to its declaration inside. */
   dwarf_formref_die(dwarf_attr(&type, DW_AT_specification, &attribute), &type);
   for (int i = dwarf_getscopes_die(&type, &scopes) - 2; i > 0; i--)
      if (dwarf_diename(&scopes[i]) && dwarf_tag(&scopes[i]) != DW_TAG_subprogram) {
         print_name(dwarf_diename(&scopes[i]));
         print_name("::");
      }
   print_name(dwarf_diename(&type));
   free(scopes);
}

static void print_type(Dwarf_Die* type)
{
   Dwarf_Word szB = 0;
   Dwarf_Die* grown = realloc(types, (n_types + 1) * sizeof *types);
   if (!grown)
      exit(EXIT_FAILURE);
   types = grown;
   types[n_types] = *type;
   dwarf_aggregate_size(type, &szB);
   printf("%zu\t%llu\t", n_types++, (unsigned long long)szB);
   print_qualified(*type);
}

static void print_members(const HtMembers* members)
{
   for (const HtMember* member = members->at; member < members->at + members->n; member++) {
      if (member > members->at)
         putchar('\t');
      if (member->name)
         print_qualified(member->owner);
      putchar('\t');
      print_name(member->name ?: "[]");
   }
}

static void answer(Dwarf* dwarf, const char* question, unsigned long long number, const char* rest)
{
   Dwarf_Die type;
   bool found = false;
   if (strcmp(question, "variable") == 0) {
      found = ht_type_of_variable(dwarf, number, &type);
   } else if (strcmp(question, "allocated") == 0) {
      found = ht_type_allocated_at(dwarf, number, &type);
   } else if (strcmp(question, "named") == 0) {
      found = ht_type_named(dwarf, number, rest, &type);
   } else if (number < n_types) {
      HtMembers members = ht_members_at(&types[number], strtoull(rest, NULL, 10));
      if (strcmp(question, "members") == 0)
         print_members(&members);
      else
         found = members.ends_in_pointer && ht_type_of(&members.pointer, &type);
   }
   if (found)
      print_type(&type);
}

int main(int n_arguments, char** arguments)
{
   const int fd = n_arguments == 2 ? open(arguments[1], O_RDONLY) : -1;
   Dwarf* dwarf = fd < 0 ? NULL : dwarf_begin(fd, DWARF_C_READ);
   if (!dwarf) {
      fputs("usage: heapthr-members FILE-WITH-DEBUG-INFORMATION\n", stderr);
      return EXIT_FAILURE;
   }
   char* line = NULL;
   for (size_t room = 0; getline(&line, &room, stdin) > 0; fflush(stdout)) {
      char question[16];
      unsigned long long number;
      int n_read = 0;
      line[strcspn(line, "\n")] = '\0';
      if (sscanf(line, "%15s %llu %n", question, &number, &n_read) == 2)
         answer(dwarf, question, number, line + n_read);
      putchar('\n');
   }
   free(line);
   return EXIT_SUCCESS;
}
