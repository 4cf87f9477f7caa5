/* For each byte of input, loses 1,000 bytes, keeps 50,000, and echoes the byte. At the end it
 * gives the kept blocks a type.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include <stdlib.h>
#include <unistd.h>

#include "heapthr.h"

static void** newest;
static void* volatile dropped;

static void keep(void)
{
   void** block = calloc(1, 50000);
   *block = newest;
   newest = block;
}

int main(void)
{
   char byte;
   while (read(0, &byte, 1) == 1) {
      dropped = malloc(1000);
      dropped = NULL;
      keep();
      if (write(1, &byte, 1) != 1)
         return 1;
   }
   for (void** block = newest; block != NULL; block = *block)
      HEAPTHR_SET_TYPE(block, "Late");
   return 0;
}
