/* The core finds equal stacks and keeps their epochs. It numbers its ExeContexts densely, so an
 * array leads from its number to ours.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/host/numbers.h"

#include "tool/compat.h"

#include "pub_tool_debuginfo.h"
#include "pub_tool_mallocfree.h"
#include "pub_tool_stacktrace.h"
#include "pub_tool_xarray.h"

/* A cut stack and a whole one can have the same frames. */
typedef struct {
   HtStack whole, cut;
} Numbers;

static XArray* contexts; /* of ExeContext*: stack N is at N - 1 */
static XArray* numbers;  /* of Numbers, by the ExeContext's own number; 0 where there is none */

static Numbers* numbers_of(const ExeContext* context)
{
   const Word index = VG_(get_ECU_from_ExeContext)(context) / 4;
   while (VG_(sizeXA)(numbers) <= index)
      VG_(addToXA)(numbers, &(Numbers){0, 0});
   return VG_(indexXA)(numbers, index);
}

HtStack ht_number_stack(const Addr* ips, UInt n_ips, Bool cut)
{
   if (n_ips == 0)
      return 0;
   if (!contexts) {
      contexts = VG_(newXA)(VG_(malloc), "ht.stacks.contexts", VG_(free), sizeof(ExeContext*));
      numbers = VG_(newXA)(VG_(malloc), "ht.stacks.numbers", VG_(free), sizeof(Numbers));
   }
   ExeContext* context = VG_(make_ExeContext_from_StackTrace)(ips, n_ips);
   Numbers* known = numbers_of(context);
   HtStack* stack = cut ? &known->cut : &known->whole;
   if (*stack == 0)
      *stack = VG_(addToXA)(contexts, &context) + 1;
   return *stack;
}

uint32_t ht_stack_count(void)
{
   return contexts ? VG_(sizeXA)(contexts) + 1 : 1;
}

HtStackFrames ht_stack_frames(HtStack stack)
{
   if (stack == 0)
      return (HtStackFrames){.epoch = ht_symbols_epoch()};
   ExeContext* context = *(ExeContext**)VG_(indexXA)(contexts, stack - 1);
   return (HtStackFrames){.ips = (const uintptr_t*)VG_(get_ExeContext_StackTrace)(context),
                          .n_ips = VG_(get_ExeContext_n_ips)(context),
                          .epoch = VG_(get_ExeContext_epoch)(context).n,
                          .cut = numbers_of(context)->cut == stack};
}

HtStack ht_stack_without_innermost(HtStack stack, uint32_t n_dropped)
{
   const HtStackFrames frames = ht_stack_frames(stack);
   return ht_number_stack((const Addr*)frames.ips + n_dropped, frames.n_ips - n_dropped,
                          frames.cut);
}

void ht_stack_show(HtStack stack)
{
   const HtStackFrames frames = ht_stack_frames(stack);
   if (frames.n_ips > 0)
      VG_(pp_StackTrace)((DiEpoch){frames.epoch}, (Addr*)(Addr)frames.ips, frames.n_ips);
}
