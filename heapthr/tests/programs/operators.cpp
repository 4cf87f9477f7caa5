/* Every form of new and delete, and their failures. With OWN_OPERATORS the program has its own two
 * basic operators, which put a header before each block and count their calls.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <new>

static int own_news, own_deletes;

#ifdef OWN_OPERATORS
__attribute__((noinline)) void* operator new(std::size_t size)
{
   char* block = static_cast<char*>(std::malloc(size + 16));
   if (!block)
      throw std::bad_alloc();
   own_news++;
   return block + 16;
}

__attribute__((noinline)) void operator delete(void* block) noexcept
{
   own_deletes++;
   std::free(static_cast<char*>(block) - 16);
}
#endif

#ifdef OWN_MALLOC
extern "C" void* libc_malloc(std::size_t) __asm__("__libc_malloc");
extern "C" __attribute__((noinline)) void* malloc(std::size_t size)
{
   return libc_malloc(size);
}
#endif

/* Twelve blocks of 64 bytes, one for each form of delete. */
__attribute__((noinline)) static void every_form()
{
   const std::align_val_t wide{64};
   operator delete(operator new(64));
   operator delete(operator new(64), 64);
   operator delete(operator new(64, std::nothrow), std::nothrow);
   operator delete(operator new(64, wide), wide);
   operator delete(operator new(64, wide), 64, wide);
   operator delete(operator new(64, wide, std::nothrow), wide, std::nothrow);
   operator delete[](operator new[](64));
   operator delete[](operator new[](64), 64);
   operator delete[](operator new[](64, std::nothrow), std::nothrow);
   operator delete[](operator new[](64, wide), wide);
   operator delete[](operator new[](64, wide), 64, wide);
   operator delete[](operator new[](64, wide, std::nothrow), wide, std::nothrow);
}

static int handler_calls;

static void give_up_on_third_call()
{
   if (++handler_calls % 3 == 0)
      std::set_new_handler(nullptr);
}

template <typename Allocate> static void fail(const char* form, Allocate allocate)
{
   std::set_new_handler(give_up_on_third_call);
   try {
      std::printf("%s: %s", form, allocate(SIZE_MAX / 2) ? "a block" : "null");
   } catch (const std::bad_alloc&) {
      std::printf("%s: thrown", form);
   }
   std::printf(" after %d calls of the handler\n", handler_calls);
}

extern "C" int run()
{
   every_form();
   std::printf("own operators: %d and %d calls\n", own_news, own_deletes);
   const std::align_val_t page{4096};
   std::printf("offset: %d\n", int(reinterpret_cast<std::uintptr_t>(operator new(1, page)) % 4096));
   fail("new", [](std::size_t size) { return operator new(size); });
   fail("new[]", [](std::size_t size) { return operator new[](size); });
   fail("aligned", [=](std::size_t size) { return operator new(size, page); });
   fail("nothrow", [](std::size_t size) { return operator new(size, std::nothrow); });
   return 0;
}

int main()
{
   return run();
}
