/* What is known of each code address that a stack has held: its role and its rule, found once.
 *
 * Any number of threads may search the table while one changes it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_UNWIND_CODE_H
#define HT_UNWIND_CODE_H

#include "unwind/roles.h"
#include "unwind/rules.h"

typedef struct {
   HtRule rule;
   HtRole role;
   /* Set if the role and rule must not be remembered, since they can change without notice, as when
    * the address is in no executable mapping. */
   uint32_t stray; /* a bool, but 32 bits wide, so that the struct is passed in registers */
} HtCode;

/* Given by the host: searches the table, and learns what it lacks. */
HtCode ht_code_at(uintptr_t ip);
/* Given by the host: zeroed memory that is never freed, or NULL. */
void* ht_code_memory(size_t szB);

/* Searches the table. If it lacks the address, the result has `stray` set. */
HtCode ht_code_find(uintptr_t ip);
/* Adds an address. Memory is bounded: when it runs out, the table is emptied. */
void ht_code_add(uintptr_t ip, HtCode code);
void ht_code_forget(void);

#endif
