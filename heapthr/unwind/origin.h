/* Where unwinding starts: a frame's registers, and how much of its stack may be read.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_UNWIND_ORIGIN_H
#define HT_UNWIND_ORIGIN_H

#include "engine/host/port.h"

typedef struct {
   uintptr_t ip, sp, bp;
} HtRegisters;

typedef struct {
   HtRegisters registers;
   uintptr_t last_word; /* every word from sp through this one can be read */
   /* Bytes between sp and the stack's outer end, or 0 if that isn't known. It only helps to tell
    * stacks apart. */
   uintptr_t depth;
} HtOrigin;

/* The address need not be aligned. */
static inline uintptr_t ht_word_at(uintptr_t address)
{
   uintptr_t word;
   __builtin_memcpy(&word, (const void*)address, sizeof word);
   return word;
}

/* Given by the host: whether a word above `last_word` can be read too. It may raise `last_word`. */
bool ht_origin_reaches(HtOrigin* origin, uintptr_t address);

static inline bool ht_origin_can_read(HtOrigin* origin, uintptr_t address)
{
   return address >= origin->registers.sp &&
          (HT_LIKELY(address <= origin->last_word) || ht_origin_reaches(origin, address));
}

#endif
