/* A preload that does the least that a sampler outside the allocator must do: malloc counts down
 * the thread's bytes, and free looks its address up in a table. It takes no stack and writes no
 * profile, so it shows what wrapping alone costs. At exit it prints how many samples it would take.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { SAMPLE_szB = 512 << 10, PAGE_BITS = 12 };

static void* first_malloc(size_t szB);
static void first_free(void* block);

static void* (*real_malloc)(size_t szB) = first_malloc;
static void (*real_free)(void* block) = first_free;

static __thread long left_szB __attribute__((tls_model("initial-exec")));
static long n_samples;
/* It stays empty, which is the quickest case. */
static volatile uint8_t page_has_sample[1 << (32 - PAGE_BITS)];

static void* first_malloc(size_t szB)
{
   real_malloc = dlsym(RTLD_NEXT, "malloc");
   return real_malloc(szB);
}

static void first_free(void* block)
{
   real_free = dlsym(RTLD_NEXT, "free");
   real_free(block);
}

void* malloc(size_t szB)
{
   left_szB -= (long)szB;
   if (__builtin_expect(left_szB < 0, 0)) {
      left_szB = SAMPLE_szB;
      __atomic_fetch_add(&n_samples, 1, __ATOMIC_RELAXED);
   }
   return real_malloc(szB);
}

void free(void* block)
{
   if (__builtin_expect(page_has_sample[(uint32_t)(uintptr_t)block >> PAGE_BITS], 0))
      abort();
   real_free(block);
}

__attribute__((destructor)) static void report(void)
{
   fprintf(stderr, "samples: %ld\n", n_samples);
}
