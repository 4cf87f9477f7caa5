/* Gives each stack a number, and sends its addresses to the collector once.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_NATIVE_AGENT_UNWINDER_NUMBERS_H
#define HT_NATIVE_AGENT_UNWINDER_NUMBERS_H

#include "unwind/roles.h"

typedef struct {
   uint64_t high;
   uint32_t low;
} HtFingerprint;

/* Stacks are told apart by 96 bits of hash, which also covers the objects that they lie in. */
HtFingerprint ht_fingerprint_of(const HtTrace* trace);

/* 0 if the trace is empty or couldn't be sent. `seen` tells whether it had a number before. */
uint32_t ht_number_of(const HtTrace* trace, bool* seen);

/* Call with the tables' lock. */
void ht_numbers_forget(void);
/* A new collector is to count from 1. */
void ht_numbers_restart(void);

#endif
