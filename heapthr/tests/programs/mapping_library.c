/* A library with 50 MiB of zeros, which maps MIB_MAPPED more when it is loaded.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include <stddef.h>
#include <sys/mman.h>

char library_zeros[50 << 20];

__attribute__((constructor)) static void reserve_arena(void)
{
   if (MIB_MAPPED > 0)
      mmap(NULL, (size_t)MIB_MAPPED << 20, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}
