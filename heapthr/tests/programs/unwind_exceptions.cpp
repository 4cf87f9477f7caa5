/* Allocates before a throw, in a destructor that the throw runs, in the handler, and through new.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "unwind.h"

struct Guard {
   __attribute__((noinline)) ~Guard()
   {
      take();
   }
};

FRAME void thrower()
{
   take();
   throw 1;
}

FRAME void guarded()
{
   Guard guard;
   thrower();
}

FRAME void catcher()
{
   try {
      guarded();
   } catch (int) {
      take();
   }
}

FRAME void make()
{
   long* number = new long;
   KEEP(number);
   delete number;
}

int main()
{
   for (int i = 0; i < ROUNDS; i++) {
      catcher();
      make();
   }
}
