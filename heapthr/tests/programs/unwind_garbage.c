/* Allocates while a frame's return address or saved frame pointer holds rubbish, then mends it.
 * Build with frame pointers.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "unwind.h"

#include <stdint.h>

static uint64_t state = 1;

static uint64_t next_random(void)
{
   state = state * 6364136223846793005u + 1442695040888963407u;
   return state >> 16;
}

static uintptr_t rubbish(uintptr_t frame)
{
   switch (next_random() % 6) {
   case 0:
      return next_random() % 3;
   case 1:
      return -(next_random() % 64);
   case 2:
      return frame - 512 + next_random() % 32768; /* in the stack, or just past its end */
   case 3:
      return (uintptr_t)take + next_random() % 512;
   case 4:
      return (uintptr_t)qsort + next_random() % 500000; /* frames of many shapes */
   default:
      return next_random();
   }
}

FRAME void spoil(int slot)
{
   volatile uintptr_t* frame = __builtin_frame_address(0);
   const uintptr_t saved = frame[slot];
   frame[slot] = rubbish((uintptr_t)frame);
   for (int i = 0; i < 3; i++)
      take();
   frame[slot] = saved;
}

int main(void)
{
   for (int i = 0; i < 20 * ROUNDS; i++)
      spoil(i % 2);
   return 0;
}
