/* The program of docs/kernel.md. It looks values up in a large table, and gets a new buffer for
 * each frame that it draws. With the argument "tuned", it takes the advice of the report.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20, TABLE_SIZE = 256 << 20, FRAME_SIZE = 48 << 20, N_FRAMES = 20 };

static int is_tuned;

static unsigned* make_table(void)
{
   unsigned* table = aligned_alloc(HUGE_PAGE, TABLE_SIZE);
   if (is_tuned)
      madvise(table, TABLE_SIZE, MADV_HUGEPAGE);
   for (unsigned i = 0; i < TABLE_SIZE / sizeof *table; i++)
      table[i] = i * 2654435761u;
   return table;
}

static unsigned draw_frame(const unsigned* table, unsigned number)
{
   static unsigned* kept;
   unsigned* pixels = kept ? kept : malloc(FRAME_SIZE);
   for (unsigned i = 0; i < FRAME_SIZE / sizeof *pixels; i++)
      pixels[i] = table[i + number] >> 8;
   const unsigned corner = pixels[table[number] % 1000];
   if (is_tuned)
      kept = pixels;
   else
      free(pixels);
   return corner;
}

int main(int argc, char** argv)
{
   is_tuned = argc > 1 && strcmp(argv[1], "tuned") == 0;
   unsigned *table = make_table(), sum = 0;
   for (unsigned number = 0; number < N_FRAMES; number++)
      sum += draw_frame(table, number);
   printf("%u\n", sum);
   free(table);
   return 0;
}
