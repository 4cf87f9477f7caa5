/* A C program that loads a library and calls its `run`.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario.h"

#include <dlfcn.h>

int main(int argc, char** argv)
{
   CHECK(argc == 2);
   void* library = dlopen(argv[1], RTLD_NOW);
   CHECK(library);
   return ((int (*)(void))dlsym(library, "run"))();
}
