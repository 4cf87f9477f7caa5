/* Allocations through wrappers, for --alloc-fn and --ignore-fn. Each block's size tells its site.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include <cstdlib>

#define INLINE __attribute__((always_inline)) inline
#define REAL __attribute__((noinline))

static void* volatile kept;

extern "C" REAL void xmalloc(size_t size)
{
   kept = malloc(size);
}

extern "C" REAL void xstrdup(size_t size)
{
   xmalloc(size);
   kept = nullptr;
}

namespace pool
{
INLINE void take(size_t size)
{
   kept = malloc(size);
}

REAL void grow(size_t size)
{
   take(size);
}
} // namespace pool

extern "C" REAL void parse()
{
   xstrdup(101);
   pool::take(102);
   pool::grow(103);
   kept = nullptr;
}

extern "C" REAL void noisy()
{
   xmalloc(104);
   kept = realloc(kept, 105);
   free(kept);
   parse();
   kept = nullptr;
}

REAL void* operator new(size_t size)
{
   return kept = malloc(size);
}

/* As gcc names a function that it has specialised. */
REAL void zalloc(size_t size) __asm__("zalloc.constprop.0");
void zalloc(size_t size)
{
   kept = calloc(1, size);
}

int main()
{
   zalloc(100);
   noisy();
   xmalloc(106);
   kept = operator new(107);
   return 0;
}
