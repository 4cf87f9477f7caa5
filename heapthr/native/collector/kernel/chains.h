/* Names the kernel's call chains, and tells which of them are work on memory.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_KERNEL_CHAINS_H
#define HT_KERNEL_CHAINS_H

#include "engine/model/kernel_stacks.h"

typedef enum {
   HT_NOT_ON_MEMORY,
   HT_IN_FAULT,
   HT_IN_MMAP,
   HT_IN_MUNMAP,
   HT_IN_MREMAP,
   HT_IN_BRK,
   HT_IN_MADVISE,
   HT_IN_MPROTECT,
   HT_IN_MLOCK
} HtKernelWork;

typedef struct {
   HtKernelWork work;
   HtKernelStack stack; /* a frame for the work, such as "(munmap)", and the kernel's inside it */
   bool is_handling;    /* it is in a fault, and past the place where the kernel samples that */
} HtChain;

/* Whether /proc/kallsyms shows us addresses. */
bool ht_chains_can_be_named(void);

/* `ips` are innermost first. */
HtChain ht_chain_of(const uint64_t* ips, size_t n_ips);

/* The stack that has only the frame for the work. */
HtKernelStack ht_stack_of_work(HtKernelWork work);

#endif
