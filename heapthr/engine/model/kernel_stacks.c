/* The table of the kernel's stacks.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/kernel_stacks.h"

#include "engine/model/containers.h"

static HT_VECTOR(HtKernelCall) calls; /* stack 1 is element 0 */
static HtIndex by_call;

HtKernelStack ht_kernel_stack_of(HtKernelCall call)
{
   const uint32_t hash = ht_hash(call.caller, call.function);
   for (HtProbe probe = ht_index_probe(&by_call, hash); ht_index_next(&probe);) {
      const HtKernelCall known = ht_kernel_call(probe.number);
      if (known.caller == call.caller && known.function == call.function)
         return probe.number;
   }
   *ht_push(calls) = call;
   ht_index_add(&by_call, hash, (HtKernelStack)calls.n);
   return (HtKernelStack)calls.n;
}

HtKernelCall ht_kernel_call(HtKernelStack stack)
{
   return calls.at[stack - 1];
}
