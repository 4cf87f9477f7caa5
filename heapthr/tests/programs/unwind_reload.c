/* Loads, calls and unloads each library that it is given, and prints where its code was.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "unwind.h"

#include <dlfcn.h>
#include <stdio.h>

typedef void Entry(void (*callback)(void));

int main(int argc, char** argv)
{
   for (int i = 1; i < argc; i++) {
      void* library = dlopen(argv[i], RTLD_NOW);
      Entry* entry = *(Entry**)dlsym(library, "entry");
      printf("%p\n", (void*)entry);
      for (int round = 0; round < ROUNDS; round++)
         entry(take);
      dlclose(library);
   }
   return 0;
}
