/* A very large program: distinct stacks 40 calls deep through 700 libraries, which libraries.py
 * builds. Each stack keeps 3,000 bytes on average, in eight blocks, and adds six nodes to the call
 * tree. Each function calls one of eight in the next layer.
 *
 *    libraries FOLDER STACKS
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LIBRARIES = 700, DEPTH = 40, WIDTH = 140, CALLEES = 8, BLOCKS = 8 };

typedef void Step(void* route);

static Step* functions[DEPTH * WIDTH];
static void* kept; /* a list of all blocks */
static size_t kept_bytes;

static unsigned below(unsigned limit)
{
   static uint64_t state = 1;
   state = state * 6364136223846793005u + 1442695040888963407u;
   return (unsigned)(state >> 33) % limit;
}

static void allocate(void* route)
{
   size_t size = 16 + below(719);
   (void)route;
   for (int i = 0; i < BLOCKS; i++) {
      void** block = malloc(size);
      if (!block)
         abort();
      memset(block, 1, size);
      *block = kept;
      kept = block;
      kept_bytes += size;
   }
}

static void load(const char* folder)
{
   for (int library = 0; library < LIBRARIES; library++) {
      char name[4096];
      snprintf(name, sizeof name, "%s/lib%d.so", folder, library);
      void* handle = dlopen(name, RTLD_NOW);
      for (int number = library; number < DEPTH * WIDTH; number += LIBRARIES) {
         snprintf(name, sizeof name, "function_%d", number);
         if (!handle || !(functions[number] = (Step*)dlsym(handle, name)))
            abort();
      }
   }
}

int main(int argc, char** argv)
{
   if (argc != 3) {
      fputs("usage: libraries FOLDER STACKS\n", stderr);
      return 2;
   }
   load(argv[1]);

   /* An odometer: a stack branches off the last one at some layer, to a callee not yet tried. */
   unsigned choice[DEPTH] = {0}, tried[DEPTH] = {0}, column[DEPTH] = {0};
   Step* route[DEPTH + 1] = {[DEPTH] = allocate};
   int branch = 0;
   for (long left = atol(argv[2]); left > 0; left--) {
      for (int layer = branch; layer < DEPTH; layer++) {
         choice[layer] = layer == branch ? (choice[layer] + 1) % CALLEES : below(CALLEES);
         tried[layer] = layer == branch ? tried[layer] + 1 : 1;
         column[layer] = ((layer ? column[layer - 1] : 0) * 11 + choice[layer] * 17) % WIDTH;
         route[layer] = functions[layer * WIDTH + column[layer]];
      }
      /* cppcheck-suppress [arithOperationsOnVoidPointer, legacyUninitvar] */
      route[0](route + 1);
      for (branch = DEPTH - 1 - (int)below(11); branch > 0 && tried[branch] == CALLEES;)
         branch--;
   }
   printf("%zu bytes kept\n", kept_bytes);
   return 0;
}
