/* port.h, on libc, for the property tests.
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

void ht_assert_failed(const char* condition, const char* file, int line)
{
   fprintf(stderr, "%s:%d: assertion failed: %s\n", file, line, condition);
   abort();
}

void* ht_alloc(const char* what, size_t szB)
{
   (void)what;
   void* memory = calloc(1, szB ? szB : 1);
   ht_assert(memory);
   return memory;
}

void* ht_realloc(const char* what, void* old, size_t szB)
{
   (void)what;
   void* memory = realloc(old, szB ? szB : 1);
   ht_assert(memory);
   return memory;
}

void ht_free(void* memory)
{
   free(memory);
}

void* ht_alloc_sparse(size_t szB)
{
   return ht_alloc("sparse", szB);
}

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

void ht_discard(uintptr_t start, size_t szB)
{
   int status = madvise((void*)start, szB, MADV_DONTNEED);
   ht_assert(status == 0);
   ht_port.discards++;
}

void ht_unprotect(uintptr_t start, size_t szB)
{
   int status = mprotect((void*)start, szB, PROT_READ | PROT_WRITE);
   ht_assert(status == 0);
}

void ht_renew(uintptr_t start, size_t szB)
{
   int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
   ht_assert(mmap((void*)start, szB, PROT_READ | PROT_WRITE, flags, -1, 0) == (void*)start);
}
