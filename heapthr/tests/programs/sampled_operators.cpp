/* The plain operators under --sample. It prints the object that a call of `operator new` reaches.
 * With OWN_DELETE or OWN_MALLOC it replaces a function that the C++ library's operators call, and
 * fails unless that sees every block. With an argument, it ends with a `new` that must throw.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <new>

#define SITE extern "C" __attribute__((noinline))

enum { BLOCKS = 100000, KEPT = 40000, SIZE = 48 };

static void* blocks[BLOCKS];
[[maybe_unused]] static volatile long n_own_calls;
static int n_handler_calls;

#if defined(OWN_DELETE)
#pragma GCC diagnostic ignored "-Wsized-deallocation"
void operator delete(void* block) noexcept
{
   n_own_calls = n_own_calls + 1;
   std::free(block);
}
#elif defined(OWN_MALLOC)
extern "C" void* __libc_malloc(size_t size);
extern "C" void* malloc(size_t size)
{
   n_own_calls = n_own_calls + (size == SIZE);
   return __libc_malloc(size);
}
#endif

SITE void objects()
{
   for (void*& block : blocks)
      block = operator new(SIZE);
   for (int i = KEPT; i < BLOCKS; i += 2) {
      operator delete(blocks[i]);
      operator delete(blocks[i + 1], SIZE);
   }
}

SITE void arrays()
{
   for (void*& block : blocks)
      block = operator new[](SIZE);
   for (int i = 0; i < BLOCKS; i += 2) {
      operator delete[](blocks[i]);
      operator delete[](blocks[i + 1], SIZE);
   }
}

static void give_up()
{
   n_handler_calls++;
   std::set_new_handler(nullptr);
}

static bool fails_as_it_should()
{
   volatile size_t too_much = size_t(1) << 60;
   std::set_new_handler(give_up);
   try {
      blocks[0] = operator new(too_much);
   } catch (const std::bad_alloc&) {
      return n_handler_calls == 1;
   }
   return false;
}

int main(int argc, char**)
{
   objects();
   arrays();
#if defined(OWN_DELETE)
   if (n_own_calls != 2 * BLOCKS - KEPT)
      return 1;
#elif defined(OWN_MALLOC)
   if (n_own_calls != 2 * BLOCKS)
      return 1;
#endif
   Dl_info reached;
   if (!dladdr(reinterpret_cast<void*>(static_cast<void* (*)(size_t)>(operator new)), &reached))
      return 2;
   std::puts(reached.dli_fname);
   return argc == 1 || fails_as_it_should() ? 0 : 3;
}
