/* tool/heap/pages.h, on libc, for the property tests.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "port_libc.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

HtPortState ht_port = {.mapped_limit_szB = SIZE_MAX};

uintptr_t ht_map(size_t szB)
{
   if (szB > ht_port.mapped_limit_szB - ht_port.mapped_szB)
      return 0;
   void* start = mmap(NULL, szB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
   if (start == MAP_FAILED)
      return 0;
   ht_port.mapped_szB += szB;
   return (uintptr_t)start;
}

void ht_unmap(uintptr_t start, size_t szB)
{
   int status = munmap((void*)start, szB);
   ht_assert(status == 0);
   ht_port.mapped_szB -= szB;
}

/* The test is linked with --wrap=ht_discard. */
void __real_ht_discard(uintptr_t start, size_t szB);

void __wrap_ht_discard(uintptr_t start, size_t szB)
{
   __real_ht_discard(start, szB);
   ht_port.discards++;
}

bool ht_can_map(size_t szB)
{
   return szB <= ht_port.mapped_limit_szB - ht_port.mapped_szB;
}

void ht_renew(uintptr_t start, size_t szB)
{
   int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
   ht_assert(mmap((void*)start, szB, PROT_READ | PROT_WRITE, flags, -1, 0) == (void*)start);
}
