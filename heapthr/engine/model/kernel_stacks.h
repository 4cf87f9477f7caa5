/* The kernel's stacks under --kernel=yes. Each is stored once, as names without addresses.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_MODEL_KERNEL_STACKS_H
#define HT_MODEL_KERNEL_STACKS_H

#include "engine/model/texts.h"

/* A stack is known by its innermost call. Stacks count up from 1, and 0 is the empty one. */
typedef uint32_t HtKernelStack;

typedef struct {
   HtKernelStack caller;
   HtText function;
} HtKernelCall;

HtKernelStack ht_kernel_stack_of(HtKernelCall call);
HtKernelCall ht_kernel_call(HtKernelStack stack);

#endif
