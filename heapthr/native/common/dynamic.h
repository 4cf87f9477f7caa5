/* The dynamic section of a loaded object: its symbols and its relocations, in this process or in
 * another. All addresses are those of the process that loaded it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_NATIVE_COMMON_DYNAMIC_H
#define HT_NATIVE_COMMON_DYNAMIC_H

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Copies memory of that process. False if it can't be read. */
typedef bool HtReadMemory(const void* process, uintptr_t address, void* to, size_t szB);

typedef struct {
   HtReadMemory* read;
   const void* process;
   uintptr_t bias; /* what the loader added to the file's addresses */

   /* Each is 0 if the object lacks it. */
   uintptr_t symbols, strings, versions, gnu_hash, hash;
   uintptr_t soname, debug;
   uintptr_t relocations, plt_relocations;
   size_t relocations_szB, plt_relocations_szB;
   size_t n_relative; /* the first so many `relocations` name no symbol */
} HtDynamic;

HtDynamic ht_dynamic_read(HtReadMemory* read, const void* process, uintptr_t bias,
                          uintptr_t section);

/* The same for an object of this process. */
HtDynamic ht_dynamic_read_own(uintptr_t bias, uintptr_t section);
HtDynamic ht_dynamic_of_object(const struct dl_phdr_info* object);

/* The PROT_ bits that the loader has left on the page at `address`, by an object's segment headers.
 * 0 outside the object. */
int ht_protection_at(const ElfW(Phdr) * segments, size_t n, uintptr_t bias, uintptr_t address);
int ht_object_protection_at(const struct dl_phdr_info* object, uintptr_t address);

/* Whether the string at `address` is `name`, which has under 128 characters. */
bool ht_dynamic_string_is(const HtDynamic* dynamic, uintptr_t address, const char* name);

/* A name has one definition for each of its versions. */
enum { HT_MOST_DEFINITIONS = 4 };
typedef struct {
   size_t n;
   uintptr_t entries[HT_MOST_DEFINITIONS]; /* in the table of symbols */
   ElfW(Sym) symbol;                       /* that of the default version, if there is one */
} HtDefinitions;

HtDefinitions ht_dynamic_find(const HtDynamic* dynamic, const char* name);

/* The address of a function or a variable that the object defines, or 0. */
uintptr_t ht_dynamic_address(const HtDynamic* dynamic, const char* name);

#endif
