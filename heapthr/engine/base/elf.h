/* What the program headers of a loaded object say. They are read from the program's memory, which
 * needs neither the object's file nor a descriptor. `header` is where the file's start is mapped.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_BASE_ELF_H
#define HT_BASE_ELF_H

#include "engine/host/port.h"

enum { HT_LONGEST_BUILD_ID_szB = 64, HT_BUILD_ID_DIGITS_szB = 2 * HT_LONGEST_BUILD_ID_szB + 1 };

/* In hexadecimal. false if the object has none. `bias` is what loading added to its addresses. */
bool ht_elf_build_id(uintptr_t header, uintptr_t bias, char digits[HT_BUILD_ID_DIGITS_szB]);

/* The most thread-local storage that the object needs; 0 if no object starts here. */
size_t ht_elf_tls_szB(uintptr_t header);

#endif
