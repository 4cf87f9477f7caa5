/* What a test sets of the mock host: an imaginary program of four functions and one global.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_TESTS_UNIT_MOCK_HOST_H
#define HT_TESTS_UNIT_MOCK_HOST_H

#include "engine/host/blocks.h"
#include "engine/host/symbols.h"

/* The program's stacks. Each ends in main. */
enum { MOCK_IN_MAIN = 1, MOCK_IN_LOAD, MOCK_IN_CACHE_GET, MOCK_IN_WORKER, MOCK_N_STACKS };

#define MOCK_WORKER_ADDRESS 0x1400
/* No such address is mapped in the test itself, so the engine would crash if it followed one. */
#define MOCK_HEAP_START 0x40000

extern HtProcess mock_process;
/* The stack of the event that is being reported. */
extern HtStack mock_stack;
/* The value of the program's global `root`. Every other word of its memory is 0. */
extern uintptr_t mock_root;

void mock_add_block(HtBlock block);
HtBlock mock_remove_block(uintptr_t address);

#endif
