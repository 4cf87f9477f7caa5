/* With -DFUNCTION=name -DSIZE=n, a library that keeps one block. Without, a program that loads
 * ./first.so, unloads it, moves ./second.so over it, loads that, and deletes it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario.h"

#include <dlfcn.h>

#ifdef FUNCTION

ALLOCATOR(FUNCTION)

void* volatile kept;

void run(void)
{
   kept = FUNCTION(SIZE);
}

#else

int main(void)
{
   void* addresses[2];
   for (volatile int i = 0; i < 2; i++) {
      void* library = dlopen("./first.so", RTLD_NOW);
      CHECK(library);
      CHECK((i == 0 ? rename("second.so", "first.so") : unlink("first.so")) == 0);
      addresses[i] = dlsym(library, "run");
      ((void (*)(void))addresses[i])();
      if (i == 0)
         dlclose(library);
   }
   CHECK(addresses[0] == addresses[1]);
   return 0;
}

#endif
